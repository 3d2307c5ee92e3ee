"""Secrets that are told by their shape: tokens with a vendor's prefix, passwords in URLs, and private keys.

ripgrep uses the patterns for tokens to pick the files that may hold one, so those are valid in both Python and Rust.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from nearfar.permissions.secret_values import WELL_KNOWN_VALUES, looks_random
from nearfar.text import lazy_regex

MARK = "[REDACTED]"

Span = tuple[int, int]

_ALNUM = "[A-Za-z0-9]"
_URL_SAFE = r"(?:[A-Za-z0-9-]|\\?_)"  # Markdown may escape an underscore.
_TOKENS = {
    start: rest
    for starts, rest in {
        "ghp_ gho_ ghu_ ghs_ ghr_ npm_": f"{_ALNUM}{{36,}}",  # GitHub, npm
        "github_pat_ pypi-Ag ya29. hvs. ATATT3": f"{_URL_SAFE}{{50,}}",  # GitHub, PyPI, Google, Vault, Atlassian
        "glpat- gldt- glrt- glptt- GOCSPX- dckr_pat_ tvly-": f"{_URL_SAFE}{{20,}}",  # GitLab, Google, Docker, Tavily
        "sk_live_ rk_live_ sk_test_ rk_test_ whsec_": f"{_ALNUM}{{24,}}",  # Stripe
        # Hugging Face, Groq, xAI, RubyGems, DigitalOcean, Shopify, Linear, age
        "hf_ gsk_ xai- rubygems_ dop_v1_ shpat_ lin_api_ AGE-SECRET-KEY-1": f"{_ALNUM}{{32,}}",
        "sk-": f"(?:(?:ant|proj|svcacct|admin|or)-{_URL_SAFE}{{32,}}|{_ALNUM}{{32,}})",  # Anthropic, OpenAI and others
        "xox xapp": f"[abeprs]?-[0-9]+-{_URL_SAFE}{{16,}}",  # Slack
        "AKIA ASIA": "[A-Z0-9]{16}",  # AWS
        "AIza": f"{_URL_SAFE}{{35}}",  # Google
        "SG.": rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}",  # SendGrid
        # A private key in base64 once more, as Kubernetes keeps one.
        "LS0tLS1CRUdJTiB": "(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z0-9+/=]{40,}",
    }.items()
    for start in starts.split()
}
"""The regex for what follows each token's prefix."""
_LABELLED = {
    "hooks.slack.com/services/": f"T{_ALNUM}+/B{_ALNUM}+/({_ALNUM}{{24,}})",
    "AccountKey=": "([A-Za-z0-9+/]{86}==)",  # Azure
    ":_authToken=": """["']?([A-Za-z0-9+/=_.-]{20,})""",  # npm
    **dict.fromkeys(("secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey"), """["' =:]+([A-Za-z0-9+/]{40})"""),
}
"""The regex for what follows each label. Its group is the secret."""
_WORD_SHAPE = re.sub(rb"[\w\\.-]", b"a", bytes(range(256)))
_LONG_WORD = lazy_regex(b"a" * 20 + b"a*")
_ESCAPE_AT_END = r"(?:\\\w|\\x\w\w|\\u\w{4}|%\w\w|\[[\d;]*[mK]|[^\x00-\x7f])\Z"
_STAND_IN = lazy_regex(r"(?i)example|your|xxxxx|0000000")

# postgres://app:hunter2@db/main, also with the slashes that JSON may escape
_URL_LOGIN = r""":\\?/\\?/([^\s/:"'`<>]{0,100}):([^\s/"`<>]{6,200})@([\w.$%{\[-][\w.-]*)"""
_NO_PASSWORD = r"^\d+[?#]|\$?\{\{?[\w.]*\}"  # A port and a query with an address in it, or a variable
_TEMPLATE = (
    r"^\$[A-Za-z_]\w*$|^[A-Z]+(?:_[A-Z]+)+$|\$\(|[{}]|%[sv(]|%d(?![0-9a-f])|^%\w+%$"  # $PASSWORD, DB_PASSWORD, {}, %s
    r"|^[\[(]|\*\*\*|\.\.\."  # [password], ****
    r"|['\\][+,.\w]\W|\[\^|\.[*+]"  # The pieces of joined strings, or of a regex
)
_PLACEHOLDER_WORDS = "pass(?:w[o0]?r?d|phrase)?|pwd?|word|secret|token|key|user|name|my|your|some|the|foo|bar|baz|x{3,}"
_SAMPLE_HOST = (
    r"(?i)(?:^|\.)(?:example(?:\.\w+)?|test|invalid|localhost|host(?:name)?|server|domain\.\w+|foo\.\w+)$|^127\."
)

# `//registry.example.com/:_authToken=npm_abc123`, or Yarn's `npmAuthToken: abc123`. `${NPM_TOKEN}` is only a name.
_NPM_SETTING = (
    r"(?i)(?:_authToken|_auth|_password|npmAuthToken|npmAuthIdent)"
    r""""?[ \t]*[=: ][ \t]*["']?+(?!\$\{)([^\s"'=][^\s"']*)"""
)
_ANY_URL_PASSWORD = r"://[^\s/:@]*:(?!\$\{)([^\s/]+)@"

_KEY_HEAD = r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|Private-Lines: [0-9]"  # PEM, OpenSSH, PGP and SSH2; PuTTY
_KEY_FOOT = r"---\\?[- ]END |Private-MAC|(?=BEGIN [A-Z ]{3,40}---)"
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\[+/=]|\\u00[23][BDFbdf])"
# A line of a key, and its short last line if the line breaks have become spaces.
_KEY_LINE = rf"{_BASE64}{{28,}}+(?: {_BASE64}++(?= +-----END))?"
_LINE_BREAK = r"\n|(?<!\\)\\++[rn]|<br ?/?>|&#(?:10|xA|xa);"
_OPENING_PATIENCE, _BODY_PATIENCE = 8, 4
"""How many lines in a row may interrupt a key: headers such as `Proc-Type:`, later a page's foot or a log's line."""


def shape_regexes() -> list[str]:
    """Return regexes for ripgrep. A file that matches none of them holds no secret that is told by its shape."""
    starts = {re.escape(start).replace("\\-", "-"): rest for start, rest in (_TOKENS | _LABELLED).items()}
    npm = r"""(?-u:\b)(?:_auth|_AUTH|_password|_PASSWORD|npmAuth)[A-Za-z]*"?[ \t=:]"""
    return [*(start + rest for start, rest in starts.items()), r":\\?/\\?/[^\s/:]*:[^\s/]+@", _KEY_HEAD, npm]


def shaped_spans(text: str, *, is_npm_config: bool = False) -> Iterator[Span]:
    """Yield where a text has a token or a URL's password."""
    for start in filter(_long_words(text).__contains__, _TOKENS):
        for found in re.finditer(f"{re.escape(start)}({_TOKENS[start]})", text):
            if _stands_alone(text, *found.span()) and not _is_stand_in(found[1]):
                yield found.span()
    for label in filter(text.__contains__, _LABELLED):
        labelled = re.finditer(re.escape(label) + _LABELLED[label], text)
        yield from (found.span(1) for found in labelled if _ends_word(text, found.end()) and not _is_stand_in(found[1]))
    for found in re.finditer(_URL_LOGIN, text) if "@" in text else ():
        if found[2] == "x-oauth-basic" and looks_random(found[1]):  # The user's name is the token.
            yield found.span(1)
        elif _is_real_login(*found.groups()):
            yield found.span(2)
    for pattern in (_NPM_SETTING, _ANY_URL_PASSWORD) if is_npm_config else ():
        yield from (found.span(1) for found in re.finditer(pattern, text))


def may_start_inside_key(text: str) -> bool:
    """Whether a piece of a file, such as a diff's hunk, starts with what could be the middle or the end of a key."""
    if foot := re.search(r"-----(BEGIN|END) ([A-Z0-9 ]+)", text):
        return foot[1] == "END" and "PRIVATE KEY" in foot[2]
    lines = text[:600].split("\n")[:2]
    if not (first := (runs := [re.search(_KEY_LINE, line) for line in lines])[0]):
        return False
    # What stands around a key's lines is the same for each, unlike the names in a list of hashes.
    frames = {line.replace(run[0], "") for line, run in zip(lines, runs, strict=True) if run}
    is_framed = len(frames) == 1 and (all(runs[1:] or [None]) or not re.search(r"\w\w", frames.pop()))
    return is_framed and len(first[0]) in (64, 70, 76) and _is_base64(first[0])


def has_key(text: str) -> bool:
    return bool(KeyScanner().spans(text))


class KeyScanner:
    """A scanner for the lines of private keys. Give it a text's lines in order, any number at a time."""

    def __init__(self, *, is_inside: bool = False) -> None:
        self._patience = _BODY_PATIENCE if is_inside else 0
        """How many more lines without base64 end the key. 0 outside one."""
        self._has_body = is_inside

    def spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        position, end, next_line = 0, -1, 0
        while position < len(text):
            if not self._patience:
                if not position and "PRIVATE KEY" not in text and "Private-Lines" not in text:
                    break
                if not (head := re.compile(_KEY_HEAD).search(text, position)):
                    break
                position, self._patience, self._has_body = head.end(), _OPENING_PATIENCE, False
            if position > end:
                line_break = re.compile(_LINE_BREAK).search(text, position)
                end, next_line = line_break.span() if line_break else (len(text), len(text))
            if foot := re.compile(_KEY_FOOT).search(text, position, end):
                spans += self._in_line(text, position, foot.end())
                self._patience, position = 0, foot.end()
            else:
                spans += self._in_line(text, position, end)
                position = next_line
        return spans

    def _in_line(self, text: str, start: int, end: int) -> list[Span]:
        runs = re.compile(_KEY_LINE).finditer(text, start, end)
        spans = [run.span() for run in runs if self._has_body or _is_base64(run[0])]
        line = re.sub(rf"<[^<>]*+>|(?:{_KEY_FOOT})\Z", lambda markup: " " * len(markup[0]), text[start:end])
        if spans or MARK in line:
            self._patience, self._has_body = _BODY_PATIENCE, True
        elif words := [word for word in re.finditer(f"{_BASE64}+", line) if word[0].strip("+/=")]:
            short = (word for word in words if self._has_body and self._may_be_last_line(word[0], len(words)))
            if last := max(short, key=lambda word: len(word[0]), default=None):
                spans = [(start + last.start(), start + last.end())]
            self._patience -= 1
        return spans

    def _may_be_last_line(self, word: str, words_in_line: int) -> bool:
        """Whether a word could be a key's short last line, which like any base64 has a multiple of 4 characters."""
        is_word = re.fullmatch(r"[A-Z]?[a-z]+", word) is not None
        is_expected = self._patience == _BODY_PATIENCE or words_in_line == 1
        return len(word) % 4 == 0 and not is_word and (is_expected or word.endswith("=") or looks_random(word))


def _long_words(text: str) -> str:
    """Return the words that are long enough to be a token. Looking for each prefix in all the text takes far longer."""
    shapes = text.encode("ascii", "replace").translate(_WORD_SHAPE)
    return " ".join([text[word.start() : word.end()] for word in _LONG_WORD.finditer(shapes)])


def _is_base64(run: str) -> bool:
    """Whether a run looks like base64: unlike a hex hash or a name, it has both cases and few lower-case words."""
    return not (run.islower() or run.isupper()) and 3 * len("".join(re.findall(r"[a-z]{5,}", run))) < len(run)


def _stands_alone(text: str, start: int, end: int) -> bool:
    r"""Whether a token is no part of a longer word. `\n`, `%20`, `\u003d` and a colour code end a word too."""
    before = text[max(0, start - 24) : start]
    return _ends_word(text, end) and (not before[-1:].isalnum() or re.search(_ESCAPE_AT_END, before) is not None)


def _ends_word(text: str, end: int) -> bool:
    return not text[end : end + 1].isalnum()


def _is_stand_in(token: str) -> bool:
    """Whether someone made a token up for a manual or a test: it says so, or is a run such as `abcd1234` or `0000`."""
    steps = sum(abs(ord(first) - ord(second)) <= 1 for first, second in pairwise(token))
    is_words = len("".join(re.findall(r"[A-Z]?[a-z]{3,}|[_-]", token))) > 0.9 * len(token)
    return steps > 0.7 * len(token) or is_words or bool(len(token) < 100 and _STAND_IN.search(token))


def _is_random_despite_signs(password: str) -> bool:
    letters = re.sub(r"[\W_]", "", password)
    return 4 * len(letters) > 3 * len(password) and looks_random(letters) and _is_base64(letters)


def _is_real_login(user: str, password: str, host: str) -> bool:
    """Whether a URL's password could be somebody's. Manuals and tests are full of `user:password@example.com`."""
    if re.search(_NO_PASSWORD, password) or re.fullmatch(r"sha\d+", host):  # docker://node:18-alpine@sha256:…
        return False
    if re.search(_TEMPLATE, password) and not _is_random_despite_signs(password):
        return False
    letters = re.sub(r"%[0-9A-Fa-f]{2}|[\W\d_]", "", password).lower()
    placeholders = "|".join([_PLACEHOLDER_WORDS, *WELL_KNOWN_VALUES])
    if letters and (password == user or not re.sub(placeholders, "", letters)):
        return False
    return looks_random(password) or not re.search(_SAMPLE_HOST, host)
