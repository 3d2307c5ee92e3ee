"""The versions of the packages in a lock file, and where they come from."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

_IN_TOML = r'(?m)^name = "([^"]++)"\nversion = "([^"]++)"'
_PATTERNS = {
    **dict.fromkeys(("cargo.lock", "uv.lock", "poetry.lock", "pdm.lock"), _IN_TOML),
    "yarn.lock": r'(?m)^"?(@?[^@\s"]++)@.*:\n  version:? "?([^"\n]++)',
    "pnpm-lock.yaml": r"(?m)^  '?/?(@?[^@\s']++)@(\d[^:('\s]*+)",
    "bun.lock": r'\["(@?[^@"]++)@([^"]++)"',
    "go.sum": r"(?m)^(\S++) (v[^/\s]++) ",
    "gemfile.lock": r"(?m)^    (\S++) \(([^)]++)\)",
    "podfile.lock": r'(?m)^  - "?(\S++) \((\d[^)]*+)\)',
    "mix.lock": r'(?m)^\s*+"([^"]++)": \{:\w++, [^,]++, "([^"]++)"',
    "pubspec.lock": r'(?m)^  (\w++):\n(?:    .*+\n)*?    version: "([^"]++)"',
    "gradle.lockfile": r"(?m)^([^:#\s]++:[^:\s]++):([^=\s]++)=",
}
# A git repository, or a registry's host.
_SOURCE = (
    r'(git\+[^\s"#?]++|git@[^\s"#?]++)|(?:\bgit = "|:git, ")([^\s"#?]++)'
    r'|(?:resolved"?:? "|registry = "|registry\+|remote: |tarball: )(https?://[^\s/"]++)'
)
_IN_JSON = (
    "package-lock.json",
    "npm-shrinkwrap.json",
    "composer.lock",
    "pipfile.lock",
    "packages.lock.json",
    "package.resolved",
)


def is_lock_file(path: str) -> bool:
    return _name(path) in _PATTERNS or _name(path) in _IN_JSON


def version_changes(path: str, old_text: str, new_text: str) -> list[str]:
    """Describe each package whose versions differ, as in `ms 2.0.0 -> 2.1.3`."""
    old, new = (_versions(_name(path), each) for each in (old_text, new_text))
    if (old_text.strip() and not old) or (new_text.strip() and not new):
        return ["its versions could not be read"]
    changes = []
    for name in sorted(each for each in old.keys() | new.keys() if old.get(each) != new.get(each)):
        gone, came = (
            ", ".join(sorted(one.get(name, set()) - other.get(name, set()))) for one, other in ((old, new), (new, old))
        )
        changes.append(
            f"{name} {gone} -> {came}" if gone and came else f"+{name} {came}" if came else f"-{name} {gone}"
        )
    was, now = (set(map("".join, re.findall(_SOURCE, each))) for each in (old_text, new_text))
    return [*(f"new source: {each}" for each in sorted(now - was) if old_text), *changes]


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def _versions(name: str, text: str) -> dict[str, set[str]]:
    versions: dict[str, set[str]] = {}
    text = "".join(f"{line.rstrip()}\n" for line in text.splitlines())
    with suppress(ValueError, RecursionError):
        for package, version in (
            re.findall(_PATTERNS[name], text) if name in _PATTERNS else _in_json(json.loads(text), "")
        ):
            versions.setdefault(package, set()).add(version)
    return versions


def _in_json(value: object, key: str) -> Iterator[tuple[str, str]]:
    """Yield each object with a version, by its own name or else by its key."""
    if isinstance(value, list):
        for each in value:
            yield from _in_json(each, key)
    elif isinstance(value, dict):
        state = value.get("state")
        version = (state if isinstance(state, dict) else value).get("version") or (
            value.get("type") and value.get("resolved")
        )
        name = (
            key.rpartition("node_modules/")[2]
            if "node_modules/" in key
            else value.get("name") or value.get("identity") or key
        )
        if isinstance(version, str) and isinstance(name, str) and name:
            yield name, version.removeprefix("==")
        for inner, each in value.items():
            yield from _in_json(each, inner) if inner != "state" else ()
