"""Showing JSON or YAML by its structure. This runs in a worker, as it parses untrusted text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nearfar.documents.document import Block, Document
from nearfar.documents.lookup.excerpts import passage_label
from nearfar.documents.lookup.index import PassageIndex
from nearfar.documents.lookup.ranking import PassageRanker
from nearfar.documents.reader.fragments import Part, in_url
from nearfar.documents.reader.outline import ContentsEntry
from nearfar.documents.reader.views import TRUNCATED, PageView
from nearfar.documents.sections import Sections
from nearfar.documents.specs.openapi import Api, Operation, is_openapi
from nearfar.documents.specs.values import Key, KeyedText, pointer_to
from nearfar.errors import ToolError
from nearfar.languages.key_scanning import Span
from nearfar.languages.keys import outermost, within
from nearfar.text.wording import most_similar

MAX_OUTLINE_KEYS = 500
MAX_NAMED_KEYS = 5
"""A query that names more keys than this, as `type` would, is looked up as a word."""
MAX_SUGGESTED_OPERATIONS = 5
_MAX_LEFT_OUT_CHARS = 600
_MAX_STEPS_BACK = 8


class KeysRequest(NamedTuple):
    fragment: str
    query: str
    outline: bool
    start: int
    limit: int
    brief_limit: int
    """The limit for passages, and for an outline's inner levels."""


class KeysAnswer(NamedTuple):
    """A finished view; or else the part that the fragment names, and lines to put above its passages."""

    view: PageView | None = None
    part: Part | None = None
    suggestions: str = ""


def answer_by_keys(text: str, suffix: str, request: KeysRequest) -> KeysAnswer:
    source = KeyedText(text, suffix)
    fragment, query = request.fragment, "" if request.outline or request.start else request.query
    api = Api(source) if is_openapi(text) else None
    name = fragment or query
    operations = api.named(name) if api and name else []
    if api and operations and not (request.outline or request.start or (fragment and query)):
        return KeysAnswer(_operation_view(source, api, operations, request))
    if api and api.operations and request.outline and not fragment:
        keys_line = f"Keys: {_listed(api.top_keys())}"
        return KeysAnswer(_operations_view(api.operations, request)._replace(before=keys_line))
    if not (fragment or request.outline) and (" " in query or not query):
        return KeysAnswer(suggestions=_suggestions(api, query))
    name = pointer_to(operations[0].span.path) if operations else name
    keys = source.keys(name)
    named = source.named(keys, name) if name else []
    if request.outline and (named or not fragment):
        return KeysAnswer(_keys_view(keys, named, request))
    if not fragment:
        view = _values_view(text, named, request.brief_limit)
        return KeysAnswer(view, suggestions="" if view else _suggestions(api, query))
    if named:
        others = f"Also so named: {_listed([f'#{pointer_to(each.path)}' for each in named[1:]])}" * (len(named) > 1)
        return KeysAnswer(
            part=Part(named[0].start, named[0].end, [f"#{pointer_to(named[0].path)}"]), suggestions=others
        )
    return KeysAnswer(_missing_view(source, fragment, request) if fragment.startswith("/") else None)


def _missing_view(source: KeyedText, pointer: str, request: KeysRequest) -> PageView:
    """List the keys of the nearest value on the way to one that is not there."""
    wanted, pointer = pointer.rpartition("/")[2][:200], "/".join(pointer.split("/")[:_MAX_STEPS_BACK])
    while pointer := pointer.rpartition("/")[0]:
        keys = source.keys(pointer)
        if named := source.named(keys, pointer):
            break
    else:
        keys, named = source.keys(), []
    view = _keys_view(keys, named, request._replace(limit=request.brief_limit)) or PageView("")
    depth = len(named[0].path) + 1 if named else 1
    siblings = {str(key.path[-1]): key.path for key in keys if len(key.path) == depth}
    similar = ", ".join(f"#{pointer_to(siblings[name])}" for name in most_similar(wanted, siblings, MAX_NAMED_KEYS))
    note = "Nothing is at that JSON Pointer. These are the nearest keys."
    return view._replace(before=similar and f"Similar: {similar}", notes=[note, *view.notes])


def _keys_view(keys: list[Key], opened: list[Key], request: KeysRequest) -> PageView | None:
    by_start = {(key.definition.start, key.definition.names): key for key in keys}
    definitions = [key.definition for key in keys]
    definitions = within(definitions, [key.definition for key in opened[:1]]) if opened else definitions
    room = request.brief_limit

    def fits(group: Sequence[Any]) -> bool:
        nonlocal room
        size = sum(len(each.signature) + 2 * each.depth + 3 for each in group)
        room -= size * (is_fitting := size <= room)
        return is_fitting

    listed = outermost(definitions, MAX_OUTLINE_KEYS, fits) or definitions
    placed = ((each, by_start[each.start, each.names]) for each in listed)
    entries = [
        ContentsEntry(each.signature, in_url(pointer_to(key.path)), key.start, key.end - key.start, each.depth)
        for each, key in placed
    ]
    advice = "To read a value, add its JSON Pointer to the URL, as in #/a/b; with outline, that lists its keys."
    return _paged(entries, request, advice) if entries else None


def _operations_view(operations: list[Operation], request: KeysRequest) -> PageView:
    def entries(*, has_summary: bool) -> list[ContentsEntry]:
        return [
            ContentsEntry(
                each.title if has_summary else each.name,
                in_url(pointer_to(each.span.path)),
                each.span.start,
                each.span.end - each.span.start,
                0,
            )
            for each in operations
        ]

    fits = sum(len(each.title) + 3 for each in operations) <= request.limit
    advice = f'For one operation with its schemas, pass it as query: "{operations[0].name.partition(" ")[0]} /path".'
    return _paged(entries(has_summary=fits), request, advice)


def _paged(entries: list[ContentsEntry], request: KeysRequest, advice: str) -> PageView:
    content, listed, following = "", list[ContentsEntry](), None
    for entry in (each for each in entries if each.start_index >= request.start):
        line = f"{'  ' * entry.depth}- {entry.title}\n"
        if len(content) + len(line) > request.limit:
            if not listed:
                raise ToolError(f"max_length={request.limit} has no room for a line of the outline.")
            following = entry.start_index
            advice += f"\n{TRUNCATED} For more, repeat with start_index={following}."
            break
        content += line
        listed.append(entry)
    return PageView(content, ending=advice, next_index=following, data={"outline": [each._asdict() for each in listed]})


def _values_view(text: str, keys: list[Key], limit: int) -> PageView | None:
    """Show the few values that a query names, or return None if they are many or too long."""
    passages = [_passage(f"#{pointer_to(key.path)}", key.start, key.end, text[key.start : key.end]) for key in keys]
    if not 0 < len(keys) <= MAX_NAMED_KEYS:
        return None
    if len(content := _shown(passages)) <= limit:
        return PageView(content, data={"passages": passages, "total": len(passages)})
    pointers = _listed([each["trail"][0] for each in passages])
    note = (
        "That key's value is too long to show here. Add its pointer, which is below, to the URL, or raise max_length."
    )
    return PageView("", after=pointers, notes=[note], data={"passages": [], "total": len(passages)})


def _operation_view(source: KeyedText, api: Api, operations: list[Operation], request: KeysRequest) -> PageView:
    def passage(label: str, span: Span) -> dict[str, Any]:
        return _passage(label, span.start, span.end, source.excerpt(span))

    first, *others = operations
    passages = [passage(first.name, first.span)]
    room = request.limit - len(_shown(passages))
    if room < 0:
        text = passages[0]["text"][: max(1, len(passages[0]["text"]) + room)]
        ending = f"{TRUNCATED} The operation has {first.span.end - first.span.start} characters; raise max_length."
        return PageView(_shown([passages[0] | {"text": text}]), ending=ending, data={"passages": passages, "total": 1})
    room = room if request.fragment else request.brief_limit - len(_shown(passages))
    left_out = []
    for reference, span in api.parts(first):
        part = (
            passage(reference, span)
            if span and "/examples/" not in reference and span.end - span.start < 4 * room
            else None
        )
        if part and (size := len(_shown([part])) + 2) <= room:
            passages.append(part)
            room -= size
        else:
            left_out.append(reference)
    after = [f"Not shown: {_listed(left_out)}"] * bool(left_out)
    after += [f"Also at this path: {_listed([each.name for each in others])}"] * bool(others)
    ending = "For what is not shown, raise max_length, or fetch one by its #fragment or file." * bool(left_out)
    return PageView(
        _shown(passages), after="\n".join(after), ending=ending, data={"passages": passages, "total": len(passages)}
    )


def _suggestions(api: Api | None, query: str) -> str:
    """List the operations whose names and descriptions best match a query."""
    if not (api and api.operations and query):
        return ""
    text, blocks = "", list[Block]()
    for each in api.operations:
        line = f"# {each.summary} {each.name} {each.operation_id}"
        blocks.append(Block("heading", len(text), len(text) + len(line), 1))
        blocks.append(Block("text", blocks[-1].end + 1, blocks[-1].end + 2 + len(each.description[:200])))
        text += f"{line}\n{each.description[:200]}.\n"
    index = PassageIndex(sections := Sections(Document(text, blocks)))
    ranked = PassageRanker.of_document(query, index, sections).rank().passages
    best = list(dict.fromkeys(index.passages[each].block // 2 for each in ranked))[:MAX_SUGGESTED_OPERATIONS]
    lines = "".join(f"\n- {api.operations[each].title}" for each in best)
    return lines and f"Operations, each of which can be the query:{lines}"


def _passage(label: str, start: int, end: int, text: str) -> dict[str, Any]:
    return {"trail": [label], "start_index": start, "end_index": end, "text": text}


def _shown(passages: Sequence[dict[str, Any]]) -> str:
    return "\n\n".join(passage_label(each["trail"], each["start_index"]) + each["text"] for each in passages)


def _listed(names: Sequence[str]) -> str:
    shown, size = list[str](), 0
    for name in names:
        if (size := size + len(name)) > _MAX_LEFT_OUT_CHARS:
            return f"{', '.join(shown)} and {len(names) - len(shown)} more"
        shown.append(name)
    return ", ".join(shown)
