"""The gems that `Gemfile.lock` names, at exactly those versions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nearfar.places.packages.package import Package, Survey, folders_like, is_name, names_in, real, text_of

ECOSYSTEM = "Bundler"

# Where RubyGems, version managers and distributions keep gems.
_HOMES = [
    "~/.gem/ruby/*",
    "~/.local/share/gem/ruby/*",
    "~/.rbenv/versions/*/lib/ruby/gems/*",
    "~/.rvm/gems/*",
    "~/.rubies/*/lib/ruby/gems/*",
    "~/.asdf/installs/ruby/*/lib/ruby/gems/*",
    "~/.local/share/mise/installs/ruby/*/lib/ruby/gems/*",
    "/usr/local/bundle",
    "/var/lib/gems/*",
    "/usr/lib/ruby/gems/*",
    "/usr/local/lib/ruby/gems/*",
    "/usr/share/rubygems-integration/*",
    "/usr/share/gems",
    "/opt/homebrew/lib/ruby/gems/*",
    "C:/Ruby*/lib/ruby/gems/*",
]
_BUNDLE_PATH = re.compile(r"""(?m)^BUNDLE_PATH: *["']?([^"'\n]+)""")
_SECTION = re.compile(r"(?m)^([A-Z][A-Z ]*)\n((?: .*\n?)*+)")
_SPEC = re.compile(r"(?m)^ {4}(\S+) \((\S+)\)\n?((?: {6}.*\n?)*+)")
_DEVELOPMENT = frozenset({"development", "test"})


def bundler_packages(survey: Survey) -> Iterator[Package]:
    for project in survey.projects:
        for lock, gemfile in (project / "Gemfile.lock", "Gemfile"), (project / "gems.locked", "gems.rb"):
            if text := "".join(f"{line.rstrip()}\n" for line in survey.text(lock).splitlines()):
                yield from _locked(lock, _SECTION.findall(text), _for_development(project, gemfile), survey)


def _locked(
    lock: Path, sections: list[tuple[str, str]], for_development: set[str], survey: Survey
) -> Iterator[Package]:
    project, users = lock.parent, _users_homes()
    configured = [*_BUNDLE_PATH.findall(survey.text(project / ".bundle/config")), *_users_paths(), "vendor/bundle"]
    homes = [*(home for path in configured for home in _homes_under(project / os.path.expanduser(path))), *users]
    direct = set(re.findall(r"(?m)^  ([\w.-]+)", dict(sections).get("DEPENDENCIES", "")))
    found: dict[str, Package] = {}
    for kind, body in sections:
        about = dict(re.findall(r"(?m)^  (\w+): (.+)", body))
        for name, built, needs in _SPEC.findall(body):
            version = built.partition("-")[0]  # A platform may follow, and the lock has the gem once for each.
            if not (is_name(name) and is_name(built)) or (name in found and found[name].folder):
                continue
            folder = next(
                (each for each in map(real, _folders(kind, about, name, built, homes, project)) if names_in(each)), None
            )
            found[name] = Package(
                name,
                version,
                ECOSYSTEM,
                folder,
                lock,
                is_vouched_for=bool(folder and any(home in folder.parents for home in users)),
                is_direct=name in direct,
                project=project,
                is_own=folder == real(project),
                is_dev=name in for_development,
                requires=tuple(re.findall(r"(?m)^ {6}(\S+)", needs)),
            )
    yield from found.values()


def _folders(
    kind: str, about: dict[str, str], name: str, built: str, homes: list[Path], project: Path
) -> Iterator[Path]:
    if kind == "GEM":
        for home in homes:
            yield home / "gems" / f"{name}-{built}"
        # An older lock names no platform, though Bundler installs a gem that was built for this one.
        for gems in (home / "gems" for home in homes):
            yield from (gems / each for each in names_in(gems) if each.startswith(f"{name}-{built}-"))
        return
    tops = [project / about.get("remote", ".")] if kind == "PATH" else []
    for checkouts in (home / "bundler/gems" for home in homes if kind == "GIT"):
        tops += (
            checkouts / each for each in names_in(checkouts) if each.endswith(f"-{about.get('revision', '')[:12]}")
        )
    for top in tops:  # A repository may hold several gems.
        yield next((top / each for each in names_in(top) if os.path.exists(top / each / f"{name}.gemspec")), top)


def _users_paths() -> list[str]:
    return [
        *filter(None, [os.environ.get("BUNDLE_PATH")]),
        *_BUNDLE_PATH.findall(text_of(Path.home() / ".bundle/config")),
    ]


def _users_homes() -> list[Path]:
    named = [each for key in ("GEM_HOME", "GEM_PATH") for each in os.environ.get(key, "").split(os.pathsep) if each]
    chosen = (Path(path) for path in map(os.path.expanduser, _users_paths()) if os.path.isabs(path))
    usual = (home for pattern in _HOMES if os.path.isabs(os.path.expanduser(pattern)) for home in folders_like(pattern))
    return [*(home for path in chosen for home in _homes_under(path)), *map(real, named), *usual]


def _homes_under(path: Path) -> list[Path]:
    engines = (path / each for each in ("ruby", "jruby", "truffleruby"))
    return [*(real(engine / version) for engine in engines for version in names_in(engine)[::-1]), real(path)]


def _for_development(project: Path, gemfile: str) -> set[str]:
    """Find the gems that the Gemfile puts in no group but development and test. It is read, and not run."""
    specs = (text_of(project / each) for each in names_in(project) if each.endswith(".gemspec"))
    names = {name for text in specs for name in re.findall(r"""add_development_dependency[ (]+["']([\w.-]+)""", text)}
    blocks: list[set[str]] = []
    at_runtime = set[str]()
    for line in map(str.strip, re.sub(r",\s*\n", ", ", re.sub(r"#.*", "", text_of(project / gemfile))).split("\n")):
        if gem := re.match(r"""gem[ (]+["']([\w.-]+)(?:.*\bgroups?(?::| *=>) *(%[iw]\[[^\]]*|\[[^\]]*|\S+))?""", line):
            groups = set(re.findall(r"\w\w+", gem[2] or "")).union(*blocks)
            (names if groups and groups <= _DEVELOPMENT else at_runtime).add(gem[1])
        elif re.search(r"\bdo(?: *\|.*)?$|^(?:if|unless|case|begin)\b", line):
            named = re.match(r"group\b(.*?)(?:\w+: .*)?\bdo$", line)
            blocks.append(set(re.findall(r"\w\w+", named[1])) if named else set())
        elif line == "end":
            del blocks[-1:]
    return names - at_runtime
