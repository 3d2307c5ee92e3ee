"""Permission rules and what they decide. Nothing here asks anyone or touches anything."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from nearfar.errors import ConfigError, did_you_mean
from nearfar.text.globs import expand_braces, glob_regex
from nearfar.urls import canonical_host

Action = Literal["allow", "ask", "deny"]
SubjectKind = Literal["path", "url", "none"]

STRONGEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")
READ, FETCH = "read", "web_fetch"
"""The rules for these two tools name capabilities, and bind every tool that reads a file or fetches a URL."""
ALIASES = {"fetch": FETCH}

_RULE = re.compile(r"\s*([\w-]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\*|(?:\*\.)?[^\s:/*\[\]]+|\[[^\]]+\])(?::([0-9]{1,5}|\*))?")
_KEY_ENDINGS = (".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore")
_SECRET = re.compile(
    r"""/(?: \.git | \.env(?:rc)? | \.env[._-](?![^/]*(?:example|sample|template|dist)(?:/|\Z))[^/]* )(?:/|\Z)
      | /id_(?:rsa|dsa|ecdsa|ed25519)[^/]*(?<!\.pub)\Z
      | /ssh_host_\w+_key\Z""",
    re.VERBOSE,
)


def is_secret(path: str) -> bool:
    """Whether a root-relative path is an environment file, a private key or part of `.git`."""
    path = f"/{path.lower()}"
    if path.endswith(".env"):
        return not path.endswith(("example.env", "sample.env", "template.env")) or "/.git/" in path
    return path.endswith(_KEY_ENDINGS) or _SECRET.search(path) is not None


class Rule(NamedTuple):
    action: Action
    text: str
    tool: str
    pattern: str | None = None
    """The regex for the paths, or the `host:port` pairs, that the rule covers. None covers all."""
    names_subject: bool = False
    """The rule spells out a secret file or a single host, which a broad rule does not unlock."""

    def covers(self, subject: str) -> bool:
        return self.pattern is None or re.match(self.pattern, subject) is not None


class Decision(NamedTuple):
    action: Action
    rule: Rule | None = None
    """None when a default decided."""


def parse_rules(action: Action, texts: Iterable[str], tools: Mapping[str, SubjectKind]) -> list[Rule]:
    """Rules from their written form. `tools` gives each known tool's kind of subject."""
    return [_parse_rule(action, text, tools) for text in ([texts] if isinstance(texts, str) else texts)]


def _parse_rule(action: Action, text: str, tools: Mapping[str, SubjectKind]) -> Rule:
    try:
        if not isinstance(text, str) or not (parts := _RULE.fullmatch(text)):
            raise ValueError("write TOOL or TOOL(SUBJECT), such as web_fetch(*.python.org) or read(secrets/**).")
        tool, subject = ALIASES.get(parts[1], parts[1]), parts[2]
        if tool not in tools:
            raise ValueError(f"there is no tool {tool}.{did_you_mean(tool, tools)} The tools are {', '.join(tools)}.")
        if subject is None:
            return Rule(action, text, tool)
        if tools[tool] == "none":
            raise ValueError(f"{tool} takes no subject; write just {tool}.")
        if not (subject := subject.strip()):
            raise ValueError(f"the subject is empty; write just {tool} to cover every call.")
        pattern, names = _host_pattern(subject) if tools[tool] == "url" else _path_pattern(subject, action)
    except ValueError as error:
        raise ConfigError(f"Bad {action} rule {text!r}: {str(error).rstrip('.')}.") from None
    return Rule(action, text, tool, pattern, names)


def _host_pattern(subject: str) -> tuple[str, bool]:
    if subject.count(":") > 1 and re.fullmatch(r"[0-9a-fA-F:.]+", subject):
        subject = f"[{subject}]"
    if not (parts := _HOST_AND_PORT.fullmatch(subject)):
        raise ValueError("the subject is a host with no scheme or path: example.com, *.example.com or 127.0.0.1:8934")
    host, port = parts[1], "[0-9]+" if parts[2] in (None, "*") else str(int(parts[2]))
    name = "" if host == "*" else re.escape(canonical_host(host.removeprefix("*.").strip("[]")))
    wildcard = ".+" if host == "*" else r".+\." if host.startswith("*.") else ""
    return rf"{wildcard}{name}:{port}\Z", not wildcard


def _path_pattern(subject: str, action: Action) -> tuple[str, bool]:
    if ".." in subject.split("/") or subject.startswith("~/") or re.search(r"\\\w", subject):
        raise ValueError("the subject is a path inside the root, relative to it and written with /")
    pattern, choices = glob_regex(subject, with_contents=True), expand_braces(subject)
    # These would be read as part of a file's name, and the rule would restrict nothing.
    if action != "allow" and any(re.search(r"""^["'!]|(?<!\\),""", choice) for choice in choices):
        raise ValueError("the subject is one pattern, without quotes or a leading !; write several as {a,b}")
    spellings = [choice.replace("*", filler) for choice in choices for filler in ("", "x")]
    # Many file systems ignore letter case, so a restriction must too.
    return pattern if action == "allow" else f"(?i:{pattern})", any(map(is_secret, spellings))


class Policy:
    """A set of rules. Deny beats ask, ask beats allow, and any rule beats a default."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = sorted(rules, key=lambda rule: STRONGEST_FIRST.index(rule.action))
        self._path_filters: dict[tuple[Sequence[Rule], Sequence[Rule]], Callable[[str], bool]] = {}

    def for_tool(self, tool: str, default: Action) -> Decision:
        return _strongest([rule for rule in self.rules if rule.tool == tool and rule.pattern is None], default)

    def for_host(self, host: str, port: int, *, private: bool) -> Decision:
        rules = [rule for rule in self.rules if rule.tool == FETCH and rule.covers(f"{host}:{port}")]
        if private:
            return _strongest([rule for rule in rules if rule.action != "allow" or rule.names_subject], "ask")
        return _strongest(rules, "ask")

    def for_path(self, tool: str, default: Action, path: str) -> Decision:
        rules = [rule for rule in self._file_rules(tool) if rule.covers(path)]
        if is_secret(path) and not any(rule.names_subject or rule.action == "deny" for rule in rules):
            return Decision("deny")
        return _strongest(rules, default)

    def path_filter(self, tool: str, approved: Sequence[str]) -> Callable[[str], bool]:
        """Which paths a call may show, given that it was admitted for the paths in `approved`.

        Calls with the same view get the same function, so what they derive from it can be cached.
        """
        rules = self._file_rules(tool)
        barring = tuple(
            rule
            for rule in rules
            if rule.action == "deny" or (rule.action == "ask" and not any(map(rule.covers, approved)))
        )
        unlocking = tuple(rule for rule in rules if rule.names_subject and rule.action != "deny")
        if (barring, unlocking) not in self._path_filters:
            self._path_filters[barring, unlocking] = _path_filter(barring, unlocking)
        return self._path_filters[barring, unlocking]

    def _file_rules(self, tool: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.tool in (tool, READ)]


def _path_filter(barring: Sequence[Rule], unlocking: Sequence[Rule]) -> Callable[[str], bool]:
    is_barred = re.compile("|".join(rule.pattern or "" for rule in barring)).match if barring else None

    def permits(path: str) -> bool:
        if is_barred and is_barred(path):
            return False
        return not is_secret(path) or any(rule.covers(path) for rule in unlocking)

    return permits


def _strongest(rules: Sequence[Rule], default: Action) -> Decision:
    return Decision(rules[0].action, rules[0]) if rules else Decision(default)
