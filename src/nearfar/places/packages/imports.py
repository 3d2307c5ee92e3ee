"""Which packages a project's files import a name from. It is read from the text, so it is a hint and no more."""

import re
from collections.abc import Collection, Iterator

from nearfar.places.packages import cargo, go, node, python

# from requests.sessions import (Session,\n    merge_setting)  |  import numpy as np
_PYTHON = re.compile(
    r"^[ \t]*(?:from[ \t]+(?P<module>\w[\w.]*)[ \t]+import[ \t]*(?P<names>\([^)]{0,5000}|.*)"
    r"|import[ \t]+(?P<both>\w.*))",
    re.MULTILINE,
)
# import express, { Router } from "express"  |  const { Router } = require("express")
_JAVASCRIPT = re.compile(
    r"""\b(?:import|export|const|let|var)\b(?P<names>[^;=()'"]{1,2000}?)(?:\bfrom\s*|=\s*require\(\s*)"""
    r"""['"](?P<module>(?:@[\w.-]+/)?\w[\w.-]*)"""
)
# use serde::{Deserialize, Serialize};  |  serde_json::from_str(text)
_RUST = re.compile(r"\b(?:use\s+(?:::)?|(?=\w+::))(?P<module>\w+)(?P<names>(?:::\w+)*(?:::\{[^;]{0,2000}| as \w+)?)")
# import toml "example.com/me/toml", or such a line in a block
_GO = re.compile(r'^[ \t]*(?:import[ \t]+)?(?P<names>(?:\w+[ \t]+)?"(?P<module>[\w-]+\.[\w./-]+)")', re.MULTILINE)

_JAVASCRIPT_ENDINGS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte")
PATTERNS = {"py": _PYTHON, "pyi": _PYTHON, "rs": _RUST, "go": _GO} | dict.fromkeys(_JAVASCRIPT_ENDINGS, _JAVASCRIPT)
_ECOSYSTEMS = {_PYTHON: python.ECOSYSTEM, _JAVASCRIPT: node.ECOSYSTEM, _RUST: cargo.ECOSYSTEM, _GO: go.ECOSYSTEM}


def ecosystem_of(path: str) -> str:
    return _ECOSYSTEMS[PATTERNS[path.rpartition(".")[2]]]


def importers_of(words: Collection[str], path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each word that the file imports, or uses as in `module.word`, with that module as a path after `pkg:`."""
    pattern = PATTERNS[path.rpartition(".")[2]]
    owners = {word: {word, *re.findall(rf"\b(\w+)(?:\.\w+)*?(?:\.|::){re.escape(word)}\b", text)} for word in words}
    for found in pattern.finditer(text):
        both = found.groupdict().get("both")
        for module, names in (
            [(each.split()[0], each) for each in both.split(",") if each.strip()]
            if both
            else [(found["module"], found["names"])]
        ):
            bound = set(re.findall(r"\w+", names))
            module = module.replace(".", "/") if pattern is _PYTHON else module
            yield from ((word, module) for word in words if not owners[word].isdisjoint(bound))
