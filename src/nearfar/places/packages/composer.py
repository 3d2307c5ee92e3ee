"""The packages that `composer.lock` names, where Composer has installed them at those versions."""

import os
from collections.abc import Iterator
from typing import Any

from nearfar.places.packages.package import Package, Survey, is_name, json_of, keys_of, real

ECOSYSTEM = "Composer"


def composer_packages(survey: Survey) -> Iterator[Package]:
    for project in survey.projects:
        if not (text := survey.text(lock := project / "composer.lock")):
            if survey.text(manifest_file := project / "composer.json"):
                survey.hints.append(f"{survey.name_of(manifest_file)} has no lock file, so its packages are not known.")
            continue
        if not (locked := json_of(text)):
            survey.hints.append(f"{survey.name_of(lock)} is not a valid lock file.")
        manifest = json_of(survey.text(project / "composer.json"))
        configured = settings.get("vendor-dir") if isinstance(settings := manifest.get("config"), dict) else None
        vendor = project / str(os.environ.get("COMPOSER_VENDOR_DIR") or configured or "vendor")
        listing = survey.text(records := vendor / "composer/installed.json")
        # Composer 1 wrote a bare list.
        installed = {each["name"]: each for each in _records(json_of(listing) or json_of(f'{{"packages": {listing}}}'))}
        at_runtime, direct = (
            {name.lower() for name in keys_of(manifest, *kinds)} for kinds in (["require"], ["require", "require-dev"])
        )
        for record in _records(locked):
            name, own = record["name"], installed.get(record["name"], {})
            path = vendor / "composer" / str(own.get("install-path") or f"../{name}")
            is_current = not listing or _identity(own) == _identity(record)
            yield Package(
                name,
                str(record.get("version")).replace("/", "-"),
                ECOSYSTEM,
                real(path) if is_current and os.path.isdir(real(path)) else None,
                records,
                is_vouched_for=False,
                is_direct=name.lower() in direct,
                linked_from=vendor / name,
                aliases=(name.rpartition("/")[2],),
                project=project,
                is_dev=name.lower() in direct - at_runtime,
                requires=tuple(keys_of(record, "require")),
            )


def _records(listing: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for records in (listing.get("packages"), listing.get("packages-dev")):
        for each in records if isinstance(records, list) else ():
            if isinstance(each, dict) and isinstance(each.get("name"), str) and is_name(each["name"]):
                yield each


def _identity(record: dict[str, Any]) -> tuple[object, object]:
    """Return the version, and the commit, which alone changes for a branch."""
    source = record.get("source")
    return record.get("version"), source.get("reference") if isinstance(source, dict) else None
