"""The code in a Vue or Svelte file, as TypeScript in which every byte keeps its offset."""

import re
from collections.abc import Iterator
from functools import lru_cache

_BLOCK = re.compile(
    rb"(?P<comment><!--.*?(?:-->|\Z))"
    rb"|<(?P<tag>script|style)(?=[\s>])(?:[^>\"']++|\"[^\"]*+\"|'[^']*+')*+>(?P<content>.*?)(?:</(?P=tag)\s*+>|\Z)",
    re.DOTALL,
)
_NOT_LINE_END = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_TAG = rb"<(?P<tag>[A-Z][\w.]*+|[a-z]\w*+(?:[-.]\w++)++)"
_VUE = re.compile(
    _TAG + rb"|\{(?P<text>\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+\})\}"
    rb"|(?<=\s)(?P<attribute>(?:[:@]|v-(?!slot))[\w:.\[\]-]*+|ref)(?:=(?P<value>\"[^\"]*+\"|'[^']*+'))?"
)
_SVELTE = re.compile(
    _TAG + rb"|(?<=\s)(?:use|transition|in|out|animate|(?:bind|class)(?!:[\w-]++=)):(?P<name>\w++)(?!-)|\{"
)
_IN_BRACES = re.compile(rb"[{}]|\"(?:[^\"\\\n]++|\\.)*+\"|'(?:[^'\\\n]++|\\.)*+'")
# What stands before and after the expression in `{#each items as item}` or `{...rest}`
_SVELTE_START = re.compile(
    rb"\s*+(?:#(?:if|each|await|key)\b|:else if\b|@(?:html|render|attach|debug)\b|@const[^=]*+=|\.\.\.)?"
)
_SVELTE_END = re.compile(rb"\s(?:as|then|catch)\s(?!const\b)|\sthen\Z")
_LOOP_VARIABLES = re.compile(rb".*?\s(?:in|of)\s", re.DOTALL)
_DECLARING = re.compile(
    rb'v-for="([^"]*?)\s(?:in|of)\s|(?:v-slot|\s#)[\w:.-]*+="([^"]*+)"|\blet:(\w++)'
    rb"|\{(?:#each [^\n]*? as|#await [^\n]*? then|:then|:catch|#snippet|@const) ((?:[^\n={}]|\{[^{}]*+\})*+)"
)
_STORE = re.compile(rb"(?<![\w$'\"`/])\$(?!(?:state|derived|effect|props|bindable|inspect|host)\b)(?=[A-Za-z_])")


def scripts_of(source: bytes) -> bytes:
    """Blank out all but the content of the `<script>` blocks."""
    code = bytearray(source.translate(_NOT_LINE_END))
    for block in _BLOCK.finditer(source):
        if block["tag"] == b"script":
            start, end = block.span("content")
            code[start:end] = block["content"]
    return bytes(code)


def markup_comments(source: bytes) -> list[tuple[int, int]]:
    """Return the spans of the comments in a component's template and styles."""
    blocks = list(_BLOCK.finditer(source))
    styles = (block.span("content") for block in blocks if block["tag"] == b"style")
    in_styles = [
        each.span() for style in styles for each in re.compile(rb"(?s)/\*.*?(?:\*/|\Z)").finditer(source, *style)
    ]
    return [*(block.span() for block in blocks if block["comment"]), *in_styles]


@lru_cache(maxsize=4)
def template_variables(source: bytes) -> frozenset[str]:
    """Return the names that a template's loops, slots and snippets declare."""
    written = b" ".join(part for each in _DECLARING.findall(source) for part in each)
    return frozenset(re.findall(r"\w++", written.decode(errors="replace")))


def component_name(path: str) -> str:
    """Return the name that a component's file gives it: `PriceTag` for `price-tag.vue`. Empty if it is no name."""
    stem = path.rpartition("/")[2].partition(".")[0]
    name = _pascal_case(stem.encode(errors="replace")).decode()
    return name if name.isidentifier() else ""


def code_of(path: str, source: bytes) -> bytes:
    """Return the scripts, with the template's tags and expressions as statements, and the component's own name."""
    code = bytearray(scripts_of(source))
    template = _BLOCK.sub(lambda block: block[0].translate(_NOT_LINE_END), source)
    for block in _BLOCK.finditer(source):  # A script's last statement must not run on into the template.
        code[block.end() - 1] = ord(";") if block["tag"] and block[0].endswith(b">") else code[block.end() - 1]
    is_svelte = path.lower().endswith(".svelte")
    for start, text in (_in_svelte if is_svelte else _in_vue)(template):
        code[start : start + len(text)] = text
    if name := component_name(path):
        code += f"\n;export = class {name} {{}};\n".encode()
    return _STORE.sub(b" ", code) if is_svelte else bytes(code)


def _pascal_case(name: bytes) -> bytes:
    return b"".join(part[:1].upper() + part[1:] for part in name.split(b"-"))


def _tag(found: re.Match[bytes]) -> tuple[int, bytes]:
    return found.start(), b";" + (_pascal_case(found["tag"]) if b"-" in found["tag"] else found["tag"])


def _in_vue(template: bytes) -> Iterator[tuple[int, bytes]]:
    for found in _VUE.finditer(template):
        if found["tag"]:
            yield _tag(found)
        elif found["text"]:
            yield found.start(), b";(%b)" % found["text"][1:-1]
        elif found["value"] and (value := found["value"][1:-1]).strip():
            attribute = found["attribute"]
            if attribute == b"v-for":
                value = _LOOP_VARIABLES.sub(lambda each: each[0].translate(_NOT_LINE_END), value, count=1)
            if attribute != b"ref" or value.isalnum():
                yield (
                    found.start("value") - 1,
                    (b";{%b}" if attribute.startswith((b"@", b"v-on:")) else b";(%b)") % value,
                )
        elif re.fullmatch(rb":\w++", found["attribute"]):  # `:title` is short for `:title="title"`.
            yield found.start(), b";" + found["attribute"][1:]


def _in_svelte(template: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while found := _SVELTE.search(template, position):
        position = found.end()
        if found["tag"]:
            yield _tag(found)
        elif found["name"]:
            yield found.start("name") - 1, b";" + found["name"]
        else:
            position = _closing_brace(template, position)
            inner = template[found.end() : position]
            start = opening.end() if (opening := _SVELTE_START.match(inner)) else 0
            is_block = inner.lstrip().startswith((b"#each", b"#await"))
            end = ending.start() if is_block and (ending := _SVELTE_END.search(inner)) else len(inner)
            if inner[start:end].strip()[:1] not in (b"", b"#", b":", b"/") and position < len(template):
                # Two in a row read as a call, which does no harm.
                yield found.start(), b"(%b%b)" % (inner[:start].translate(_NOT_LINE_END), inner[start:end])


def _closing_brace(template: bytes, start: int) -> int:
    depth = 1
    for token in _IN_BRACES.finditer(template, start):
        if not (depth := depth + (token[0] == b"{") - (token[0] == b"}")):
            return token.start()
    return len(template)
