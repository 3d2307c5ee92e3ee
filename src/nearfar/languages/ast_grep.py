"""Running ast-grep: as a library where that has a wheel, and otherwise as a program, which is slower."""

import json
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.processes import find_installed

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LAST = "NEARFAR_LAST"
"""The variable with which a rule marks the node that a match ends with."""

_TREE_LINE = re.compile(r"( *)(?:\w+: )?(?:MISSING )?(.*) \((\d+),(\d+)\)-\((\d+),(\d+)\)")

Rule = dict[str, Any]


class TreeNode(NamedTuple):
    kind: str
    start: int
    end: int
    is_named: bool
    children: list["TreeNode"]


class NodeMatch(NamedTuple):
    """A match. Its places are a line and a column, both from 0."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


class BadRule(Exception):
    """ast-grep does not take the rule."""


class AstGrepLibrary:
    def parse(self, language: str, code: str) -> TreeNode:
        from ast_grep_py import SgRoot

        def copy(node: "SgNode") -> TreeNode:
            span = node.range()
            return TreeNode(
                node.kind(), span.start.index, span.end.index, node.is_named(), [*map(copy, node.children())]
            )

        return copy(SgRoot(code, language).root())

    def find(self, language: str, code: str, rules: list[Rule]) -> Iterator[tuple[int, NodeMatch]]:
        """Yield each match, with the position of its rule in `rules`."""
        from ast_grep_py import SgRoot

        root = SgRoot(code, language).root()
        for position, rule in enumerate(rules):
            config: Any = {"rule": rule}
            try:
                nodes = root.find_all(config)
            except RuntimeError:
                raise BadRule from None
            for node in nodes:
                start, end = node.range().start, (node.get_match(LAST) or node).range().end
                yield position, NodeMatch((start.line, start.column), (end.line, end.column), node.text())


class AstGrepProgram(NamedTuple):
    path: str

    def parse(self, language: str, code: str) -> TreeNode:
        printed = self._run(["run", f"--lang={language}", f"--pattern={code}", "--debug-query=cst"], "").stderr
        lines = code.encode().split(b"\n")
        starts = [0, *accumulate(len(line.decode()) + 1 for line in lines)]

        def index(line: str, byte: str) -> int:
            return starts[int(line)] + len(lines[int(line)][: int(byte)].decode(errors="ignore"))

        parents = [TreeNode("", 0, 0, False, [])]
        for match in filter(None, map(_TREE_LINE.fullmatch, printed.decode().split("\n"))):
            depth, start, end = len(match[1]) // 2, index(match[3], match[4]), index(match[5], match[6])
            # The printed tree does not mark the unnamed nodes. Their kind is their text.
            node = TreeNode(match[2], start, end, match[2].isidentifier() and match[2] != code[start:end], [])
            del parents[depth + 1 :]
            parents[-1].children.append(node)
            parents.append(node)
        return next(iter(parents[0].children), TreeNode("ERROR", 0, len(code), True, []))

    def find(self, language: str, code: str, rules: list[Rule]) -> Iterator[tuple[int, NodeMatch]]:
        documents = "\n---\n".join(
            json.dumps({"id": f"{position}", "language": language, "rule": rule}, ensure_ascii=False)
            for position, rule in enumerate(rules)
        )
        # A comment with these words would hide the match below it.
        documents, code = (each.replace("ast-grep-ignore", "ast-grep_ignore") for each in (documents, code))
        done = self._run(["scan", f"--inline-rules={documents}", "--json=stream"], code)
        if done.returncode:
            raise BadRule
        for match in map(json.loads, done.stdout.splitlines()):
            last = match.get("metaVariables", {}).get("single", {}).get(LAST, match)
            start, end = match["range"]["start"], last["range"]["end"]
            places = ((each["line"], each["column"]) for each in (start, end))
            yield int(match["ruleId"]), NodeMatch(next(places), next(places), match["text"])

    def _run(self, arguments: list[str], code: str) -> subprocess.CompletedProcess[bytes]:
        # It looks upwards from its folder for a configuration, and one of a project's could load a library.
        with TemporaryDirectory() as folder:
            Path(folder, "sgconfig.yml").write_text("ruleDirs: []")
            command = [self.path, *arguments, "--stdin", "--color=never"]
            return subprocess.run(command, cwd=folder, input=code.encode("utf-8", "replace"), capture_output=True)


@cache
def ast_grep() -> AstGrepLibrary | AstGrepProgram:
    """Return the form of ast-grep that is installed."""
    if find_spec("ast_grep_py"):
        return AstGrepLibrary()
    if path := find_installed("ast-grep"):
        return AstGrepProgram(path)
    raise ToolError("syntax needs the package ast-grep-py or ast-grep-cli, and neither is installed. Use regex.")
