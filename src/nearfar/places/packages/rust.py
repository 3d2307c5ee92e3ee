"""The crates of Rust's standard library, from the toolchain that a project selects."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from nearfar.places.packages.cargo import ECOSYSTEM
from nearfar.places.packages.package import Package, Survey, names_in, real, text_of, user_folder

CRATES = ("std", "core", "alloc", "proc_macro")

_CHANNEL = re.compile(r"""(?m)^[ \t]*channel *= *["']([\w.-]+)["']|\A([\w.-]+)\s*\Z""")
_RUSTUP_VERSION = re.compile(r"""\[pkg\.rustc\]\s+version = "([\w.-]+)""")


def rust_library(survey: Survey) -> Iterator[Package]:
    for project in (each for each in survey.projects if os.path.exists(each / "Cargo.lock")):
        toolchain = _toolchain(project, survey)
        library = toolchain and real(survey.inputs.note(toolchain / "lib/rustlib/src/rust/library"))
        if not (toolchain and library and os.path.isdir(library)):
            survey.hints.append(
                "Rust's standard library is not on disk. The user can run rustup component add rust-src."
            )
            continue
        version = _version(toolchain, library)
        for name in CRATES:
            yield Package(
                name, version, ECOSYSTEM, library / name, library / name / "Cargo.toml", True, project=project
            )


def _toolchain(project: Path, survey: Survey) -> Path | None:
    """Choose as rustup does, unless the `rustc` on the PATH is another's."""
    home, program = user_folder("RUSTUP_HOME", "~/.rustup"), shutil.which("rustc")
    if program and os.path.isdir((sysroot := real(program).parent.parent) / "lib/rustlib"):
        return sysroot
    settings = dict(re.findall(r'(?m)^"?([^"\n]+?)"? = "(.+)"', survey.text(home / "settings.toml")))
    names = [os.environ.get("RUSTUP_TOOLCHAIN")]
    for folder in (project, *project.parents):
        pinned = (_CHANNEL.search(survey.text(folder / name)) for name in ("rust-toolchain", "rust-toolchain.toml"))
        names += [settings.get(str(folder)), *(each[1] or each[2] for each in pinned if each)]
    name = next(filter(None, names), settings.get("default_toolchain", ""))
    # `nightly` is `nightly-x86_64-…`, and not `nightly-2025-01-01-x86_64-…`.
    is_meant = re.compile(rf"{re.escape(name)}(?:-[a-z].*)?").fullmatch
    return next((home / "toolchains" / each for each in names_in(home / "toolchains") if is_meant(each)), None)


def _version(toolchain: Path, library: Path) -> str:
    if found := _RUSTUP_VERSION.search(text_of(toolchain / "lib/rustlib/multirust-channel-manifest.toml")):
        return found[1]
    # conda records it, and Debian links to `/usr/src/rustc-1.63.0`.
    named = re.search(r"\brust(?:c|-src)-(\d[\d.]*\d)", " ".join([str(library), *names_in(toolchain / "conda-meta")]))
    return named[1] if named else "unknown"
