"""Permission rules, from the text that users write to the patterns that they mean."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from nearfar.errors import ConfigError
from nearfar.permissions.secret_files import SecretKind, is_own, secret_kinds
from nearfar.text import lazy_regex
from nearfar.text.globs import escape_glob, expand_braces, glob_regex
from nearfar.text.urls import canonical_host
from nearfar.text.wording import did_you_mean

Action = Literal["allow", "ask", "deny"]
SubjectKind = Literal["path", "url", "none"]

STRONGEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")
READ, SEARCH, HISTORY, FETCH = "read", "search", "history", "web_fetch"
CAPABILITIES: dict[str, SubjectKind] = {READ: "path", SEARCH: "path", HISTORY: "path", FETCH: "url"}
"""The tools whose rules also bind every other tool that does what they do."""
ALIASES = {"fetch": FETCH}
PACKAGES, REVISIONS, CATALOG = "pkg", "rev", "catalog"
PLACE_KINDS = {PACKAGES: "packages", REVISIONS: "revisions", CATALOG: "catalog"}
"""The prefixes that paths and rules may have beside a root's name, each with its module in `places/`."""
MAX_READINGS = 32

# read(secrets/**)
_RULE = lazy_regex(r"\s*([\w-]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
# *.example.com, 127.0.0.1:8934, [::1]:*
_HOST_AND_PORT = lazy_regex(r"(\*|(?:\*\.)?[^\s:/*\[\]]+|\[[^\]]+\])(?::([0-9]{1,5}|\*))?")
# What people put between two patterns: `a/**|b/**`, `a; b`, `a/** or b/**`, `a) read(b`
_SEPARATOR = lazy_regex(r"[|;\n]|(?<=[*/]) (?:or|and) |\) *\w+\(")


class Rule(NamedTuple):
    action: Action
    text: str
    tool: str
    pattern: re.Pattern[str] | None = None
    """The regex for the paths, or the `host:port` pairs, that the rule covers. None covers all."""
    names_host: bool = False
    """Whether the rule spells out a single host. Only such a rule allows a private address."""
    unlocks: frozenset[SecretKind] = frozenset()
    """The kinds of secret file that it spells out, which a broad rule does not unlock."""
    is_quotable: bool = True
    place: str | None = None
    """The place that the subject names, as `api` in `read(api:secrets/**)`. Empty stands for the first root."""
    outer: str = ""
    inner: str = ""
    """The folder of the rule's file, if inside the root. If it is above, `outer` is the root's path from there."""

    def covers(self, subject: str) -> bool:
        if self.outer or self.inner:
            if not f"{subject}/".startswith(self.inner):
                return False
            subject = (self.outer + subject[len(self.inner) :]).removesuffix("/")
        if self.action != "allow" and not subject.isascii():
            subject = _composed(subject)
        return self.pattern is None or self.pattern.match(subject) is not None


class RuleParser(NamedTuple):
    tools: Mapping[str, SubjectKind]
    """Each known tool, with its kind of subject."""
    root_spellings: Sequence[Path] = ()
    """The root's real path, and then any other by which the user named it."""
    own_paths: Sequence[str] = ()
    """nearfar's own files and folders that lie in the root, relative to it."""
    named_roots: Mapping[str, "RuleParser"] = MappingProxyType({})
    """The parser for the paths in each root that has a name."""
    place: str = ""
    """The name of its own root, unless that is the first."""

    def parse(self, action: Action, texts: Iterable[str]) -> Iterator[Rule]:
        for text in [texts] if isinstance(texts, str) else texts:
            try:
                yield self._parse(action, text)
            except ValueError as error:
                raise ConfigError(f"Bad {action} rule {text!r:.200}: {str(error).rstrip('.')}.") from None

    def _parse(self, action: Action, text: str) -> Rule:
        if not isinstance(text, str) or not (parts := _RULE.fullmatch(text)):
            raise ValueError("write TOOL or TOOL(SUBJECT), such as web_fetch(*.python.org) or read(secrets/**)")
        rule, subject = Rule(action, text, ALIASES.get(parts[1], parts[1])), parts[2]
        if rule.tool not in self.tools:
            hint = did_you_mean(rule.tool, self.tools)
            raise ValueError(f"there is no tool {rule.tool:.100}.{hint} The tools are {', '.join(self.tools)}")
        if subject is None:
            return rule
        if self.tools[rule.tool] == "none":
            raise ValueError(f"{rule.tool} takes no subject; write just {rule.tool}")
        if not (subject := subject.strip()):
            raise ValueError(f"the subject is empty; write just {rule.tool} to cover every call")
        return _for_hosts(rule, subject) if self.tools[rule.tool] == "url" else self._for_places(rule, subject)

    def _for_places(self, rule: Rule, subject: str) -> Rule:
        name, colon, path = subject.partition(":")
        if colon and (parser := self.named_roots.get(name)):
            return parser._for_paths(rule._replace(place=parser.place), path or "**")
        if not colon or name not in PLACE_KINDS:
            return self._for_paths(rule, subject)
        if name == REVISIONS:  # A commit has many names, so a rule holds for all revisions.
            path = path.partition(":")[2] if ":" in path else path
        elif rule.action == "allow" and path:  # Or `pkg:lib` would allow the folder `lib` of every package.
            path = f"/{path}"
        return RuleParser(self.tools)._for_paths(rule._replace(place=name), path or "**")

    def _for_paths(self, rule: Rule, subject: str) -> Rule:
        if ".." in subject.split("/") or subject.startswith("~/") or re.search(r"\\\w", subject.replace("\\\\", "")):
            raise ValueError("the subject is a path inside the root, relative to it and written with /")
        for root in self.root_spellings[:1]:
            # `/app/.env` is also how to name `app/.env` in a root that is itself `/app`.
            if f"{subject}/".startswith(f"{root.as_posix()}/") and not root.joinpath(*root.parts[1:]).exists():
                raise ValueError("write the path relative to the root")
        choices = expand_braces(subject)
        if rule.action == "allow":
            return rule._replace(
                pattern=re.compile(glob_regex(subject, with_contents=True)), unlocks=self._named(choices)
            )
        # These would be read as part of a file's name, and the rule would restrict nothing.
        if any(re.search(r"""^["'!]|(?<!\\),""", choice) for choice in choices):
            raise ValueError("the subject is one pattern, without quotes or a leading !; write several as {a,b}")
        readings = (glob_regex(each, with_contents=True, literal_brackets=True) for each in self._readings(subject))
        # Many file systems ignore letter case, so a restriction must too.
        return rule._replace(pattern=re.compile("|".join(readings), re.IGNORECASE), unlocks=self._named(choices))

    def _named(self, choices: list[str]) -> frozenset[SecretKind]:
        """Return the kinds of secret file that these patterns spell out."""
        kinds: set[SecretKind] = set()
        for choice in choices:
            spelled = re.sub(r"\\(.)", r"\1", choice).removeprefix("./").strip("/")
            for filler in ("", "x"):
                kinds |= secret_kinds(spelled.replace("*", filler))
            if re.search(
                r"(?:^|/)\.(?:kube|docker|aws|azure)(?:/\*+)?\Z", spelled
            ):  # The folder of a store, and little else.
                kinds.add("credentials")
            if is_own(spelled, self.own_paths):
                kinds.add("own")
        return frozenset(kinds)

    def _readings(self, subject: str) -> list[str]:
        """List a restriction as it is written, and each other way that its writer may have meant it."""
        subject = _composed(subject)
        loose = os.path.expandvars(subject).replace("\\", "/").strip("`“”‘’")
        loose = re.sub(r"^(?:file:)?/+(?=/)|^\^", "", loose)  # //home/me/keys, file:///home/me/keys, ^keys/
        loose = re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", loose)  # keys/**.pem
        loose = re.sub(r"[@?+]?\(([^()]*\|[^()]*)\)", r"{\1}", loose)  # (a|b), as in a regex or in Bash
        loose = re.sub(r"\{([^{}]*)\}", lambda braces: _tidy_braces(braces[1]), loose)
        patterns = [subject, loose, *filter(None, map(str.strip, _SEPARATOR.split(loose)))]
        # Spaces part `*.db *.sqlite`, but not `my docs/**` or `* copy.txt`.
        if all(("*" in word or word.endswith("/")) and word.strip("*/") for word in loose.split()):
            patterns += loose.split()
        # The prefix `keys:*`, or a regex with an anchor. A bare `keys/.*` is a good pattern for that folder's dotfiles.
        is_regex = subject.startswith("^") or subject.endswith("$")
        if prefix := re.fullmatch(r"(.*\w)/\.[*+]\$?" if is_regex else r"(.*\w):\*", loose):
            patterns.append(f"{prefix[1]}/**")
        if "," in subject:
            patterns.append(re.sub(r"(?<!\\)[{},]", r"\\\g<0>", subject))  # A folder that is really named {a,b}.
        for choice in expand_braces(loose) + patterns[2:]:
            patterns += self._through_links(choice)
        if len(readings := list(dict.fromkeys(patterns))) > MAX_READINGS + len(expand_braces(loose)):
            raise ValueError("it seems to hold many patterns; write each as a rule of its own")
        return readings

    def _through_links(self, pattern: str) -> Iterator[str]:
        """Yield the pattern from the root, if it starts with an absolute path or a link that leads into the root."""
        if not self.root_spellings or pattern.startswith("//"):  # Resolving a network path would contact its server.
            return
        root, names = self.root_spellings[0], [name for name in pattern.split("/") if name not in ("", ".")]
        plain = next((count for count, name in enumerate(names) if re.search(r"[*?{]", name)), len(names))
        is_absolute = pattern.startswith("/") or os.path.isabs(pattern)
        for base in (root, Path(root.anchor)) if is_absolute else (root,):
            written = Path(base, "/".join(names[:plain]))
            real = Path(os.path.realpath(written)) if written.drive == root.drive else written
            if real != written and real.is_relative_to(root):
                yield (
                    "/".join(["", *map(escape_glob, map(_composed, real.relative_to(root).parts)), *names[plain:]])
                    or "/"
                )
        for spelling in self.root_spellings if is_absolute else ():
            if (rest := _after_root(names, _composed(spelling.as_posix()).strip("/").split("/"))) is not None:
                yield "/" + "/".join(rest)


def _after_root(names: list[str], root_names: list[str]) -> list[str] | None:
    """Return what is left of an absolute pattern's names once they have matched the root's. None if they don't."""
    for count, root_name in enumerate(root_names):
        if count == len(names) or names[count] == "**":
            # It names a folder above the root. One name alone, as in `/data`, is far likelier a folder in the root.
            return names[count:] if count > 1 else None
        if not re.match(glob_regex(f"/{names[count]}", literal_brackets=True), root_name, re.IGNORECASE):
            return None
    return names[len(root_names) :] if any("*" not in name for name in names[: len(root_names)]) else None


def _tidy_braces(inside: str) -> str:
    """Rewrite `{a, b}` and `{a|b}` as `{a,b}`, and `{a}` as `a`. `{a b}` may be one name or two."""
    choices = [choice.strip() for choice in re.split(r"[,|;]", inside)]
    if len(choices) == 1 and " " in choices[0]:
        choices += choices[0].split()
    return f"{{{','.join(choices)}}}" if len(choices) > 1 else choices[0]


def _composed(text: str) -> str:
    """Join each accent to its letter (NFC). The two forms look alike, and macOS writes them apart."""
    from unicodedata import normalize

    return normalize("NFC", text)


def _for_hosts(rule: Rule, subject: str) -> Rule:
    if subject.count(":") > 1 and re.fullmatch(r"[0-9a-fA-F:.]+", subject):
        subject = f"[{subject}]"
    if not (parts := _HOST_AND_PORT.fullmatch(subject)):
        raise ValueError("the subject is a host with no scheme or path: example.com, *.example.com or 127.0.0.1:8934")
    host, port = parts[1], "[0-9]+" if parts[2] in (None, "*") else str(int(parts[2]))
    name = "" if host == "*" else re.escape(canonical_host(host.removeprefix("*.").strip("[]")))
    wildcard = ".+" if host == "*" else r".+\." if host.startswith("*.") else ""
    return rule._replace(pattern=re.compile(rf"{wildcard}{name}:{port}\Z"), names_host=not wildcard)


def rule_for_path(tool: str, path: str, place: str = "") -> str:
    """Return the rule that covers only this path in a place. `?` stands for a character that cannot be printed."""
    pattern = "".join(each if each.isprintable() else "?" for each in escape_glob(path))
    return f"{tool}({place and f'{place}:'}{'' if place == PACKAGES else '/'}{re.sub(r' $', '[ ]', pattern)})"
