"""Which values in the environment and the settings are secrets, judged by their names and their looks."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

from nearfar.text import lazy_regex

MIN_SECRET_CHARS = 4
MIN_SESSION_CHARS = 8
MIN_DISTINCTIVE_CHARS = 12
"""The length below which a value could be part of an ordinary name, and so is redacted only as a whole word."""

WELL_KNOWN_VALUES = frozenset(
    """
    true false none null test testing dummy fake empty unused default example sample demo local localhost develop
    development password passwd pass secret token apikey admin administrator root user username guest changeme
    postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic minio minioadmin oracle database docker
    ollama airflow
    """.split()  # noqa: SIM905
)
"""Switches, and what people give a password that guards nothing. Anyone can guess them, and code is full of them."""

_NAMES_A_SECRET = lazy_regex(r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|AUTHORIZATION|_PASS|_PWD)\Z")
# SECRET_KEY_BASE, API_KEYS and PASSWORD_OLD may hold a secret, but so named are also API_KEY_HEADER and TOKEN_URL.
_MENTIONS_A_SECRET = lazy_regex(r"(?i)(?:KEY|TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|_PASS)S?[0-9]*(?:_|\Z)")
# SORT_KEY=name: such a key is the name of a field, and hiding it would rewrite code.
_NAMES_A_FIELD = lazy_regex(r"(?i)(?:SORT|ORDER|GROUP|PARTITION|FOREIGN|CACHE|ROUTING)_?KEY\Z")
_NAMES_A_LOCATION = lazy_regex(r"(?i)_(?:PATH|FILE|DIR)\Z")
_DESCRIBES_A_SECRET = lazy_regex(
    r"(?i)_(?:HEADER|NAME|ID|TYPE|PREFIX|FORMAT|FIELD|PARAM|ALG|ALGORITHM|MODE|PROVIDER|BACKEND|CMD|COMMAND|ENV|VAR"
    r"|ISSUER|AUDIENCE|SCOPE|URL|URI|ENDPOINT|HOST|DOMAIN|REGION|ARN)S?\Z"
)
_NAMES_A_SESSION = lazy_regex(r"(?i)sess|sid\Z|auth|jwt")
_ORDINARY_HEADER = lazy_regex(r"(?i)accept|content-|cache-control|user-agent|x-requested-with|.*-version\Z")
_LOCATION = lazy_regex(r"[~.]*[/\\]|[A-Za-z]:\\|\w+://")
# postgres://app:hunter2@db/main
_URL_LOGIN = lazy_regex(r"://([^\s/:@]*):([^\s/]+)@([^\s/]*/?\w*)")


def looks_random(value: str) -> bool:
    """Whether a value seems to be random, unlike `Authorization`, `2022-11-28` or `application/vnd.api.v3+json`."""
    if len(value) < MIN_DISTINCTIVE_CHARS:
        return False
    if len(re.findall(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])", value)) >= 3:
        return True
    for run in re.findall(r"[A-Za-z0-9]{8,}", value):
        case_changes = len(re.findall(r"[a-z][A-Z]", run))
        if sum(map(str.isdigit, run)) >= 3 or 5 * case_changes >= len(run) or (len(run) >= 20 and not case_changes):
            return True
    return False


def secrets_in_header(name: str, value: str) -> Iterator[str]:
    """Yield the secrets in a configured header or cookie."""
    if name.lower() == "cookie":
        for cookie, _, content in (pair.strip().partition("=") for pair in value.split(";")):
            yield from secrets_in_header(f"{cookie} ", content)
    elif _NAMES_A_SECRET.search(name := name.strip()):
        yield value.split(" ", 1)[-1] if name.lower().endswith("authorization") else value  # Less `Bearer`.
    elif _NAMES_A_SESSION.search(name) and len(value) >= MIN_SESSION_CHARS:  # noqa: SIM114
        yield value
    elif not _ORDINARY_HEADER.match(name) and (looks_random(value) or _may_be_passphrase(value)):
        yield value


def passwords_in(text: str) -> Iterator[str]:
    """Yield the password of each URL in a text."""
    for user, password, rest in _URL_LOGIN.findall(text) if "@" in text else ():
        # In `postgres://postgres:postgres@db`, it is an ordinary word anywhere but in the URL.
        is_ordinary = password in (user, text.partition(":")[0], *re.split(r"\W", rest), *WELL_KNOWN_VALUES)
        is_ordinary |= len(password) < MIN_SECRET_CHARS
        yield from [f"{user}:{password}@"] if is_ordinary else [password, unquote(password)]


def secrets_in_environment(environment: Mapping[str, str]) -> list[str]:
    return _in_variables(tuple(environment.items()))


@lru_cache(maxsize=1)
def _in_variables(variables: tuple[tuple[str, str], ...]) -> list[str]:
    return [secret for name, value in variables for secret in _in_variable(name, value)]


def _in_variable(name: str, value: str) -> Iterator[str]:
    yield from passwords_in(value)
    if not (_NAMES_A_SECRET.search(name) or _MENTIONS_A_SECRET.search(name)) or _NAMES_A_LOCATION.search(name):
        return
    # Redaction keeps line numbers, so each line of a value is a secret of its own. A key's first and last are none.
    lines = [line.strip() for line in value.splitlines()]
    if len(lines) > 1:
        lines = [line for line in lines if len(line) >= MIN_DISTINCTIVE_CHARS and not line.startswith("-----")]
    if _NAMES_A_FIELD.search(name) or _DESCRIBES_A_SECRET.search(name):
        yield from filter(looks_random, lines)
    else:
        yield from (
            line for line in lines if _NAMES_A_SECRET.search(name) or looks_random(line) or _may_be_passphrase(line)
        )


def _may_be_passphrase(value: str) -> bool:
    return len(value) >= MIN_DISTINCTIVE_CHARS and any(map(str.isalpha, value)) and not _LOCATION.match(value)
