"""Keeping known secret values out of replies, logs and errors, without rewriting the ordinary words of code."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from nearfar.text.printable import encodable

MARK = "[REDACTED]"
NOTICE = f"{MARK} stands for a secret value, which nearfar has hidden."
MAX_TOKENS_A_FILE = 200
MIN_SECRET_CHARS = 4
MIN_WORD_CHARS = 8
MIN_DISTINCTIVE_CHARS = 12
"""A shorter value could be part of an ordinary name, so it is redacted only where it stands as a whole word."""

_NAMES_A_SECRET = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|AUTHORIZATION)\Z", re.IGNORECASE)
# SECRET_KEY_BASE, API_KEYS and DB_PASS may hold a secret, but so named are also API_KEY_HEADER and TOKEN_URL.
_MENTIONS_A_SECRET = re.compile(r"(?:KEY|TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|_PASS)S?[0-9]*(?:_|\Z)", re.IGNORECASE)
# SORT_KEY=name: such a key is the name of a field, and hiding it would rewrite code.
_NAMES_A_FIELD = re.compile(r"(?:SORT|ORDER|GROUP|PARTITION|FOREIGN|CACHE|ROUTING)_?KEY\Z", re.IGNORECASE)
_NAMES_A_LOCATION = re.compile(r"_(?:PATH|FILE|DIR)\Z", re.IGNORECASE)
_NAMES_A_SESSION = re.compile(r"sess|sid\Z|auth|jwt", re.IGNORECASE)
_SWITCH_VALUES = ("true", "false", "none", "null")
_PLACEHOLDERS = ("test", "dummy", "fake", "empty")
"""What people give a key that nothing checks."""
# postgres://app:hunter2@db/main
_URL_LOGIN = re.compile(r"://([^\s/:@]*):([^\s/]+)@([^\s/]*/?\w*)")
_NPM_CONFIG = re.compile(r"\.(?:npmrc|yarnrc)[^/]*\Z", re.IGNORECASE)
# `//registry.example.com/:_authToken=npm_abc123`, or Yarn's `npmAuthToken: abc123`. `${NPM_TOKEN}` is only a name.
_NPM_TOKEN = re.compile(
    r"""(?:_authToken|_auth|_password|npmAuthToken|npmAuthIdent)"?[ \t]*[=: ][ \t]*["']?+(?!\$\{)([^\s"'=][^\s"']*)""",
    re.IGNORECASE,
)


def looks_like_secret(value: str) -> bool:
    """Whether it seems to be random, unlike `Authorization`, `2022-11-28` or `application/vnd.api.v3+json`."""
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
    """What must be hidden of a configured header or cookie."""
    if name.lower() == "cookie":
        for cookie, _, content in (pair.strip().partition("=") for pair in value.split(";")):
            yield from secrets_in_header(f"{cookie} ", content)
    elif _NAMES_A_SECRET.search(name := name.strip()) or looks_like_secret(value):
        yield value.split(" ", 1)[-1] if name.lower().endswith("authorization") else value  # Less `Bearer`.
    elif _NAMES_A_SESSION.search(name) and len(value) >= MIN_WORD_CHARS:
        yield value


def passwords_in(text: str) -> Iterator[str]:
    """Those of any URLs in the text."""
    for user, password, rest in _URL_LOGIN.findall(text) if "@" in text else ():
        # In `postgres://postgres:postgres@db`, it is an ordinary word anywhere but in its place.
        is_ordinary = password in (user, text.partition(":")[0], *re.split(r"\W", rest)) or len(password) < 4
        yield from [f"{user}:{password}@"] if is_ordinary else [password, unquote(password)]


def holds_npm_tokens(path: str) -> bool:
    """Such a file also holds settings that an agent needs, so it is not denied. Its tokens are redacted."""
    return _NPM_CONFIG.search(path) is not None


def npm_tokens(text: str) -> list[str]:
    return [*_NPM_TOKEN.findall(text), *passwords_in(text)][:MAX_TOKENS_A_FILE]


def without_npm_tokens(path: str, text: str) -> str:
    """A file's text as an index may hold it."""
    if not holds_npm_tokens(path):
        return text
    return "\n".join(Redactor(npm_tokens(line), {})(line) for line in text.split("\n"))


class Redactor:
    """Call it with a text. One serves one tool call, so that its reply can say whether anything was hidden."""

    def __init__(self, configured: Iterable[str], environment: Mapping[str, str]) -> None:
        self.has_redacted = False
        self._secrets: list[str] = []
        self.add([*configured, *_in_environment(tuple(environment.items()))])

    def add(self, values: Iterable[str]) -> None:
        secrets = {each for each in values if len(each) >= MIN_SECRET_CHARS and each.lower() not in _SWITCH_VALUES}
        in_urls = {quote(secret, safe="", errors="surrogateescape") for secret in secrets}
        in_json = {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets}
        self._secrets = sorted({*self._secrets, *secrets, *in_urls, *in_json}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        original = text
        for secret in self._secrets:
            if len(secret) >= MIN_DISTINCTIVE_CHARS:
                text = text.replace(secret, MARK)
            elif secret in text:
                ending = r"(?!\w)" if secret[-1].isalnum() else ""
                text = re.sub(rf"{re.escape(secret)}(?<!\w.{{{len(secret)}}}){ending}", MARK, text)
        self.has_redacted |= text != original
        return text

    def data(self, value: Any) -> Any:
        """A copy of plain JSON values, redacted throughout and fit to encode."""
        if isinstance(value, str):
            return encodable(self(value))
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value


@lru_cache(maxsize=1)
def _in_environment(variables: tuple[tuple[str, str], ...]) -> list[str]:
    return [secret for name, value in variables for secret in _in_variable(name, value)]


def _in_variable(name: str, value: str) -> Iterator[str]:
    yield from passwords_in(value)
    if value.lower() in _PLACEHOLDERS:
        return
    is_certain = _NAMES_A_SECRET.search(name) and not _NAMES_A_FIELD.search(name)
    if is_certain or (_MENTIONS_A_SECRET.search(name) and not _NAMES_A_LOCATION.search(name)):
        # Replies number and cut lines, so a value of several lines is never seen whole.
        lines = [line.strip() for line in value.splitlines()]
        if len(lines) > 1:
            lines = [line for line in lines if len(line) >= MIN_DISTINCTIVE_CHARS]
        yield from lines if is_certain else filter(looks_like_secret, lines)
