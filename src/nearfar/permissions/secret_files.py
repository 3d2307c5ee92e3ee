"""The files that are denied by default, because they usually hold secrets."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from nearfar.text import lazy_regex

SecretKind = Literal["keys", "credentials", "backup", "own"]
"""A kind of secret file. A rule unlocks only those it names: `read(.ssh/**)` opens `config`, and not `id_rsa`."""

WHY_DENIED: dict[SecretKind, str] = {
    "keys": "environment files, private keys and .git may hold secrets",
    "credentials": "credential stores hold passwords and tokens",
    "backup": "it is a backup of a file that may hold secrets",
    "own": "nearfar's own configuration and cache may hold keys and private pages",
}

_KEY_ENDINGS = (".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore")
# /.git/config, /app/.env.local (but not /.env.example), /id_rsa (but not /id_rsa.pub), /etc/ssh_host_rsa_key
# A virtual environment may be named `.env`, and its packages are no secret.
_KEYS = lazy_regex(
    r"""/(?: \.git | \.env(?:rc)?(?!/lib(?:/python[^/]*)?/site-packages/)
           | \.env[._-](?![^/]*(?:example|sample|template|dist)(?:/|\Z))[^/]* )(?:/|\Z)
      | /id_(?:rsa|dsa|ecdsa|ed25519)[^/]*(?<!\.pub)\Z
      | /ssh_host_\w+_key\Z""",
    re.VERBOSE,
)
# /.netrc, /.aws/credentials, /.kube/config, /infra/terraform.tfstate, /infra/terraform.tfstate.1700000000.backup
_CREDENTIALS = lazy_regex(
    r"""/(?: [._]netrc | \.git-credentials | \.pypirc | \.pgpass | pgpass\.conf | \.my\.cnf | \.vault-token | \.s3cfg
           | \.ssh | \.gnupg | \.kube/config | \.docker/config\.json | \.dockercfg
           | \.(?:aws|azure)/(?:[^/]*/)?
             (?: [^/]*(?:credential|key|token|secret|principal|msal)[^/]*(?<!\.yml)(?<!\.yaml)(?<!\.bicep)
               | config | cache | commands | logs | (?:azureprofile|azurermcontext)\.json )
           | \.cargo/credentials(?:\.toml)? | \.gem/credentials | \.terraform\.d/credentials\.tfrc\.json
           | \.config/(?: gcloud | gh/hosts\.yml | git/credentials )
           | [^/]*\.tfstate(?:\.[^/]*)? )(?:/|\Z)""",
    re.VERBOSE,
)
# What is added to a name for a copy: `.env~`, `prod.env.bak`, `server.key.orig`, `a.pem.2024-01-31`, `.netrc.~2~`
_BACKUP_ENDING = lazy_regex(
    r"(?:[~#]|[._ -](?:bak|bkp?|backup|old|orig|save|saved|copy|prev|tmp|sw[op]|dpkg-old|rpmsave)\d*"
    r"|\.~?\d[\d_-]*| \(?\d+\)?)\Z"
)
_MAX_BACKUP_ENDINGS = 4
_TELLTALES = lazy_regex(
    r"\.(?:env|git|pem|key|p8|p12|pfx|ppk|jks|tfstate)|/\.|id_[rde]|ssh_host|netrc|pgpass",
)
"""Fragments of which every secret path has one. Most paths have none, and need no closer look."""


def secret_kinds(path: str) -> frozenset[SecretKind]:
    """Return why a root-relative path is denied by default, going by its name alone. Empty if it is not."""
    path = f"/{path.lower()}"
    return _kinds_of(path) if _TELLTALES.search(path) else frozenset()


@lru_cache(maxsize=4096)
def _kinds_of(path: str) -> frozenset[SecretKind]:
    kinds = _kinds_by_name(path)
    if "keys" not in kinds and any(_kinds_by_name(original) - kinds for original in _originals(path)):
        kinds.add("backup")
    return frozenset(kinds)


def _kinds_by_name(path: str) -> set[SecretKind]:
    if path.endswith(".env"):
        is_key = not path.endswith(("example.env", "sample.env", "template.env")) or "/.git/" in path
    else:
        is_key = path.endswith(_KEY_ENDINGS) or _KEYS.search(path) is not None
    found: dict[SecretKind, object] = {"keys": is_key, "credentials": _CREDENTIALS.search(path)}
    return {kind for kind in found if found[kind]}


def _originals(path: str) -> list[str]:
    """List the paths that this one could be a backup of, as a file or in a copied folder such as `.ssh.bak`."""
    originals, names = [], path.split("/")
    for _ in range(_MAX_BACKUP_ENDINGS):
        if (shorter := [_BACKUP_ENDING.sub("", name[-300:]) for name in names]) == names:
            break
        names = shorter
        # Emacs writes `#.netrc#`, and Vim `.id_rsa.swp`.
        originals += ["/".join([*names[:-1], last]) for last in (names[-1], re.sub(r"^[#.]", "", names[-1]))]
    return originals


def is_own(path: str, own_paths: Sequence[str]) -> bool:
    """Whether a root-relative path is one of nearfar's own, lies in one, or is a backup of either."""
    path = f"/{path.casefold()}"
    named = [f"/{own}/" for own in map(str.casefold, own_paths) if own.rpartition("/")[2] in path]
    return bool(named) and any(f"{each}/".startswith(tuple(named)) for each in (path, *_originals(path)))
