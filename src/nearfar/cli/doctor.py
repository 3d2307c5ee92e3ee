"""`nearfar doctor`: the configuration in force and what is installed, without secrets and without the network."""

import argparse
import asyncio
import json
import os
import platform
import re
import subprocess
import time
from dataclasses import fields
from importlib import metadata
from pathlib import Path
from typing import Any

from nearfar.cli.options import open_toolkit
from nearfar.config import PROJECT_FILE, chosen_profile, config_file
from nearfar.errors import ConfigError, ToolError
from nearfar.files.paths import wide_root_warning
from nearfar.files.prefilter.candidates import describe_index
from nearfar.files.ripgrep import find_ripgrep, wrong_release
from nearfar.permissions.redaction import Redactor
from nearfar.permissions.rules import FETCH, Rule
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.toolkit import Toolkit
from nearfar.tools import built_in_tools
from nearfar.version import __version__
from nearfar.web.proxies import exemptions, scheme_proxy

RIPGREP_TIMEOUT_SECONDS = 10
MAX_WALK_SECONDS = 10

_EXTRAS = {"chat": ("pydantic-ai-slim", "openai", "anthropic", "prompt_toolkit", "rich"), "browser": ("playwright",)}
_DEFAULTS = Settings(index=True)
"""The defaults of `serve` and `chat`, so that the report says whether they would use the index."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print the report as JSON.")


def run(options: argparse.Namespace) -> int:
    """Print the whole report, whatever problems it finds. Any problem makes the status 2."""
    problems: list[str] = []
    report: dict[str, Any] = {
        "version": f"nearfar {__version__}, Python {platform.python_version()}, {platform.system()}",
        "config_file": _file(config_file()),
        "profile": chosen_profile(options.profile),
    }
    secrets: list[str] = []
    try:
        toolkit = open_toolkit(options, settings=_DEFAULTS)
    except ConfigError as error:
        problems.append(str(error))
    else:
        secrets = toolkit.settings.secrets()
        report |= _configuration(toolkit, problems)
    report |= {"ripgrep": _ripgrep(problems), "extras": {name: _extra(name) for name in _EXTRAS}, "problems": problems}
    report = Redactor(secrets, os.environ).in_data(report)
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    return 2 if problems else 0


def _configuration(toolkit: Toolkit, problems: list[str]) -> dict[str, Any]:
    skills, settings = toolkit.skills(), toolkit.settings
    problems += skills.broken.values()
    for credentials in settings.credentials:
        try:
            credentials.request_headers()
        except ToolError as error:
            problems.append(str(error))
    return {
        "root": str(toolkit.root),
        **({"roots": [f"{name}: {folder}" for name, folder in toolkit.roots.items()]} if toolkit.roots else {}),
        "project_file": _file(toolkit.root / PROJECT_FILE),
        "changed_settings": _changed_settings(settings),
        "rules": [f"{action} {rule}" for action, rule in toolkit.rules],
        "without_a_rule": [
            *(f"{action} {', '.join(names)}" for action, names in _default_policies().items()),
            "ask before any private address",
            "deny environment files, private keys, .git, credential stores, their backups, and nearfar's own files",
        ],
        "proxies": _proxies(settings),
        "search_backends": _backends(settings, problems),
        "skills": list(skills.usable),
        "cache": str(settings.cache_folder),
        "index": _index(toolkit),
        "browser": _browser(settings),
        "warnings": [*filter(None, [wide_root_warning(toolkit.root)]), *_idle_rules(toolkit)],
    }


def _idle_rules(toolkit: Toolkit) -> list[str]:
    """A rule that matches nothing may be waiting for its file, but more often it is misspelled."""
    rules = [rule for rule in toolkit._policy.rules if rule.pattern and rule.tool != FETCH]
    idle, elsewhere = [rule for rule in rules if not rule.place], []
    for root in toolkit._roots[1:]:
        own = [rule for rule in rules if rule.place == root.place]
        unmatched, _ = _unmatched(root.folder, [*own, *(rule for rule in idle if rule.place is None)])
        elsewhere += [rule for rule in own if rule in unmatched]
        idle = [rule for rule in idle if rule.place is not None or rule.action == "allow" or rule in unmatched]
    idle, is_whole = _unmatched(toolkit.root, idle)
    if not is_whole:
        return [f"The root is too large to tell whether {rule.text} matches anything." for rule in idle]
    return [f"The {rule.action} rule {rule.text} matches nothing in the root." for rule in (*idle, *elsewhere)]


def _unmatched(root: Path, idle: list[Rule]) -> tuple[list[Rule], bool]:
    """The rules that cover nothing in the folder, and whether there was time to see all of it."""
    give_up = time.monotonic() + MAX_WALK_SECONDS
    for folder, subfolders, files in os.walk(root) if idle else ():
        prefix = "".join(f"{name}/" for name in Path(folder).relative_to(root).parts)
        paths = [prefix + name for name in (*subfolders, *files)]
        if not (idle := [rule for rule in idle if not any(map(rule.covers, paths))]):
            break
        if time.monotonic() > give_up:
            return idle, False
    return idle, True


def _file(path: Path) -> str:
    return str(path) if os.path.exists(path) else f"{path} (not present)"


def _changed_settings(settings: Settings) -> dict[str, Any]:
    changed: dict[str, Any] = {}
    for field in fields(settings):
        if (value := getattr(settings, field.name)) == getattr(_DEFAULTS, field.name):
            continue
        if not field.repr:
            value = "set (hidden)"
        elif field.name == "catalog_url":
            value = list(map(_without_secrets, settings.catalog_urls))
        elif field.name.endswith("_url"):
            value = _without_secrets(value)
        elif field.name == "credentials":
            value = [each.origin for each in value]
        changed[field.name] = value
    return changed


def _without_secrets(url: str) -> str:
    """A login or a query may hold a key."""
    return re.sub(r"\?.*", "?(hidden)", re.sub(r"(?s)//.*@", "//(hidden)@", url))


def _proxies(settings: Settings) -> list[str]:
    proxies = {scheme: proxy for scheme in ("http", "https") if (proxy := scheme_proxy(scheme, settings))}
    lines = [f"{scheme}: {_without_secrets(proxy.url)}, from {proxy.source}" for scheme, proxy in proxies.items()]
    exempt = exemptions(settings)
    return [*lines, f"not for: {', '.join(exempt)}"] if lines and exempt else lines


def _default_policies() -> dict[str, list[str]]:
    by_action: dict[str, list[str]] = {}
    for tool in built_in_tools():
        by_action.setdefault(tool.policy, []).append(tool.name)
    return by_action


def _backends(settings: Settings, problems: list[str]) -> list[str]:
    from nearfar.web.search import Unconfigured, chosen_backends

    backends = chosen_backends(settings)
    problems += [
        f"search_backends names {each.name}, but {each.setting} is not set."
        for each in backends
        if isinstance(each, Unconfigured)
    ]
    return [each.name for each in backends if not isinstance(each, Unconfigured)]


def _index(toolkit: Toolkit) -> str:
    if not toolkit.settings.index:
        return "Searches scan, because the index setting is off."
    try:
        return asyncio.run(describe_index(toolkit.root))
    except ToolError as error:
        return f"Unknown: {error}"


def _browser(settings: Settings) -> str:
    from nearfar.web.browser.chromium import Chromium

    try:
        return Chromium(settings).program()
    except ToolError as error:
        return str(error)


def _ripgrep(problems: list[str]) -> str | None:
    try:
        program = find_ripgrep()
        run = subprocess.run([program, "--version"], capture_output=True, check=True, timeout=RIPGREP_TIMEOUT_SECONDS)
    except ToolError as error:
        problems.append(str(error))
    except (OSError, subprocess.SubprocessError) as error:
        problems.append(f"ripgrep does not run: {error}")
    else:
        problems += filter(None, [wrong_release(program, run.stdout)])
        return f"{program} ({b' '.join(run.stdout.split()[:2]).decode(errors='replace')})"
    return None


def _extra(name: str) -> str:
    try:
        return f"installed ({', '.join(f'{each} {metadata.version(each)}' for each in _EXTRAS[name])})"
    except metadata.PackageNotFoundError:
        return f'not installed; in a clone of nearfar, run: pip install ".[{name}]"'


def _as_text(report: dict[str, Any]) -> str:
    width, lines = max(map(len, report)), []
    for key, value in report.items():
        if isinstance(value, dict):
            value = [f"{name}: {', '.join(item) if isinstance(item, list) else item}" for name, item in value.items()]
        rows = (value if isinstance(value, list) else [value or "none"]) or ["none"]
        labels = [key.replace("_", " "), *[""] * (len(rows) - 1)]
        lines += [f"{label:{width}}  {one_line(row)}" for label, row in zip(labels, rows, strict=True)]
    return "\n".join(lines)
