"""The operations of an OpenAPI description, and the parts of it that each refers to."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from nearfar.documents.specs.values import KeyedText, pointer_to
from nearfar.languages.key_scanning import KeyPath, Span

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_VERSION = re.compile(r"""(?:openapi|swagger)["']?\s*:\s*["']?[23]\.""")
_REFERENCE = re.compile(r"""\$ref["']?\s*:\s*(?:[>|]-?\s+)?(?:"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s,}]{1,500}))""")
_PARAMETER = re.compile(r"\{[^{}/]*\}|(?<=/):\w+")
_MAX_SUMMARY_CHARS = 80


class Operation(NamedTuple):
    name: str
    """The method and the path, as in `POST /kilns/{id}`."""
    operation_id: str
    summary: str
    description: str
    span: Span

    @property
    def title(self) -> str:
        about = self.summary or self.description
        about = about if len(about) <= _MAX_SUMMARY_CHARS else about[: _MAX_SUMMARY_CHARS - 1] + "…"
        return f"{self.name}: {about}" if about else self.name


def is_openapi(text: str) -> bool:
    return _VERSION.search(text) is not None


class Api:
    def __init__(self, source: KeyedText) -> None:
        self._source = source
        self._spans = source.spans(_opens)
        self._by_pointer = {pointer_to(path): span for path, span in self._spans.items()}
        has_version = ("openapi",) in self._spans or ("swagger",) in self._spans
        self.operations = [
            self._operation(span)
            for path, span in self._spans.items()
            if has_version and len(path) == 3 and path[0] in ("paths", "webhooks") and path[2] in _METHODS
        ]

    def top_keys(self) -> list[str]:
        """List the pointers of the outermost values, with the groups of components in their place."""
        outer = (path for path in self._spans if len(path) == 1 or (len(path) == 2 and path[0] == "components"))
        return [
            f"#{pointer_to(path)}" for path in outer if self._spans[path].size is not None and path != ("components",)
        ]

    def named(self, name: str) -> list[Operation]:
        """Find operations by pointer, by `POST /kilns`, by their path, or by their id as any viewer's links have it."""
        wanted = _comparable(name)
        keys = (
            lambda each: pointer_to(each.span.path) == name,
            lambda each: _comparable(each.name) == wanted,
            lambda each: _comparable(each.name.partition(" ")[2]) == wanted,
            lambda each: each.operation_id == name,
            lambda each: (
                each.operation_id.lower() == name.rpartition("/")[2].lower().removeprefix("operation-")
                and name.strip("/").partition("/")[0] not in ("components", "definitions", "paths")
            ),
        )
        return next(filter(None, (list(filter(key, self.operations)) for key in keys)), []) if name.strip("/") else []

    def _operation(self, span: Span) -> Operation:
        def value(key: str) -> str:
            return self._source.scalar(self._spans.get((*span.path, key)))

        name = f"{str(span.path[2]).upper()} {span.path[1]}"
        return Operation(name, value("operationId"), value("summary"), value("description"), span)

    def parts(self, operation: Operation) -> Iterator[tuple[str, Span | None]]:
        """Yield the pointers of what an operation needs, nearest first, each with its value if this file has it."""
        pending = [operation.span]
        seen = {pointer_to(operation.span.path)}
        if shared := self._spans.get((*operation.span.path[:2], "parameters")):
            pending.append(shared)
            yield f"#{pointer_to(shared.path)}", shared
        for span in pending:
            for found in _REFERENCE.finditer(self._source.text, span.start, span.end):
                reference = found[found.lastindex or 0].replace("\\/", "/")
                if reference not in seen:
                    seen.add(reference)
                    target = self._by_pointer.get(unquote(reference[1:])) if reference.startswith("#") else None
                    pending += [target] if target else []
                    yield reference, target


def _opens(path: KeyPath) -> bool:
    return (
        len(path) < 2
        or (len(path) == 2 and path[0] == "components")
        or (len(path) < 4 and path[0] in ("paths", "webhooks"))
    )


def _comparable(name: str) -> str:
    """Drop what people write in different ways: letter case, the names of parameters, and a last slash."""
    return _PARAMETER.sub("{}", " ".join(name.lower().split())).rstrip("/")
