"""A compiled Java class as the declarations in it, written as Java. The format is that of the JVM's specification."""

import json
import math
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

MAGIC = b"\xca\xfe\xba\xbe"
MAX_CLASS_BYTES = 20_000_000
MAX_TEXT_CHARS = 20_000_000
"""The longest listing. Members can share one long signature, so a small file could make a huge one."""
HEADING = "// Declarations from a compiled class. It has no source, so bodies and comments are missing."

_UTF_8, _LONG, _DOUBLE = 1, 5, 6
_CONSTANT_FORMS = {3: "i", 4: "f", 5: "q", 6: "d", 15: "3s"} | dict.fromkeys((7, 8, 16, 19, 20), "H")
_CONSTANT_FORMS |= dict.fromkeys((9, 10, 11, 12, 17, 18), "I")
_STATIC, _VARARGS, _INTERFACE, _ABSTRACT, _SYNTHETIC, _ANNOTATION, _ENUM = 8, 0x80, 0x200, 0x400, 0x1000, 0x2000, 0x4000
_PRIVATE, _ACCESS, _MODULE = 2, 0xF, 0x8000
_VISIBILITY = {1: "public", _PRIVATE: "private", 4: "protected", _STATIC: "static", 0x10: "final"}
_FIELD_FLAGS = _VISIBILITY | {0x40: "volatile", 0x80: "transient"}
_METHOD_FLAGS = _VISIBILITY | {0x20: "synchronized", 0x100: "native", _ABSTRACT: "abstract", 0x800: "strictfp"}
_PRIMITIVES = dict(zip("BCDFIJSZV", "byte char double float int long short boolean void".split(), strict=True))  # noqa: SIM905
_OBJECT = "java.lang.Object"
_NAME = re.compile(r"[^.;<>:]*")


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def take(self, form: str) -> Any:
        (value,) = struct.unpack_from(form := f">{form}", self._data, self._position)
        self._position += struct.calcsize(form)
        return value

    def counted(self, form: str = "H") -> range:
        return range(self.take(form))


class _Signature:
    """A reader of a descriptor or a generic signature, such as `<T:Ljava/lang/Object;>([TT;I)V`."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def skips(self, start: str) -> bool:
        self._position += (is_there := self._text.startswith(start, self._position))
        return is_there

    def types(self, end: str = "") -> list[str]:
        """Read types up to a character, or else to the end."""
        found = []
        while not self.skips(end) if end else self._position < len(self._text):
            self.skips("^")
            found.append(self.type())
        return found

    def type(self) -> str:
        letter, self._position = self._text[self._position], self._position + 1
        if letter in "[+-":
            return {"[": "{}[]", "+": "? extends {}", "-": "? super {}"}[letter].format(self.type())
        if letter not in "LT":
            return "?" if letter == "*" else _PRIMITIVES[letter]
        parts = [self._name() + self._arguments()]
        while self.skips("."):
            parts.append(self._name() + self._arguments())
        self.skips(";")
        return ".".join(parts)

    def type_parameters(self) -> str:
        if not self.skips("<"):
            return ""
        parameters = []
        while not self.skips(">"):
            name, bounds = self._name(), list[str]()
            if not self.skips(":"):
                raise ValueError("a type parameter has no bound")
            bounds += [] if self._text[self._position] in ":>" else [self.type()]
            while self.skips(":"):
                bounds.append(self.type())
            parameters.append(name if bounds in ([], [_OBJECT]) else f"{name} extends {' & '.join(bounds)}")
        return f"<{', '.join(parameters)}>"

    def _arguments(self) -> str:
        return f"<{', '.join(self.types('>'))}>" if self.skips("<") else ""

    def _name(self) -> str:
        found = _NAME.match(self._text, self._position)
        assert found
        self._position = found.end()
        return found[0].replace("/", ".")


class _ClassMember(NamedTuple):
    flags: int
    name: str
    descriptor: str
    attributes: dict[str, bytes]


def class_text(data: bytes) -> str | None:
    """Return the declarations of a class file. None if it is damaged, or no class file."""
    if not data.startswith(MAGIC) or len(data) > MAX_CLASS_BYTES:
        return None
    lines, size = [], 0
    try:
        for line in _ClassFile(data).lines():
            lines.append(line.replace("\n", "\\n"))
            if (size := size + len(line)) > MAX_TEXT_CHARS:
                return None
    except (struct.error, LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    return "\n".join(lines) + "\n"


class _ClassFile:
    def __init__(self, data: bytes) -> None:
        self._pool: list[Any] = [None]
        stream = _Bytes(data[len(MAGIC) + 4 :])  # The version matters to nothing here.
        count = stream.take("H")
        while len(self._pool) < count:
            if (tag := stream.take("B")) == _UTF_8:
                self._pool.append(_modified_utf_8(stream.take(f"{stream.take('H')}s")))
            else:
                self._pool += [stream.take(_CONSTANT_FORMS[tag])] * (1 + (tag in (_LONG, _DOUBLE)))
        self._flags, own, parent = (stream.take("H") for _ in range(3))
        self._package, _, self._name = self._class(own).rpartition(".")
        self._parents = [self._class(parent) if parent else _OBJECT, *self._classes(stream)]
        self._fields, self._methods = ([self._member(stream) for _ in stream.counted()] for _ in range(2))
        self._attributes = self._read_attributes(stream)
        nested = _Bytes(self._attributes.get("InnerClasses", bytes(2)))
        for inner, _, _, flags in ([nested.take("H") for _ in range(4)] for _ in nested.counted()):
            if inner == own:  # Only here is a class private, protected or static.
                self._flags = self._flags & ~_ACCESS | flags & _ACCESS

    def lines(self) -> Iterator[str]:
        if self._flags & _MODULE:
            yield "// A compiled description of a module. Its contents are not read."
            return
        yield HEADING
        yield from [f"package {self._package};"] * bool(self._package)
        yield f"{self._deprecation(self._attributes)}{self._header()} {{"
        fields = [each for each in self._fields if not each.flags & _SYNTHETIC]
        if self._flags & _ENUM and self._parents[0] == "java.lang.Enum":
            yield from (f"  {self._deprecation(each.attributes)}{each.name}," for each in fields if each.flags & _ENUM)
            yield "  ;"
            fields = [each for each in fields if not each.flags & _ENUM]
        yield from (f"  {self._deprecation(each.attributes)}{self._field(each)};" for each in fields)
        for method in self._methods:
            if not method.flags & _SYNTHETIC and method.name != "<clinit>":
                yield f"  {self._deprecation(method.attributes)}{self._method(method)}"
        yield "}"

    def _header(self) -> str:
        flags, generics, (parent, *interfaces) = self._flags, "", self._parents
        if text := self._text(self._attributes, "Signature"):
            generics, (parent, *interfaces) = (signature := _Signature(text)).type_parameters(), signature.types()
        kind = "@interface" if flags & _ANNOTATION else "interface" if flags & _INTERFACE else "class"
        kind = "enum" if flags & _ENUM and self._parents[0] == "java.lang.Enum" else kind
        permitted = self._classes(_Bytes(self._attributes.get("PermittedSubclasses", bytes(2)))) * (kind != "enum")
        clauses = {
            "extends": interfaces if kind == "interface" else [parent] * (kind == "class" and parent != _OBJECT),
            "implements": [] if flags & _INTERFACE else interfaces,
            "permits": permitted,
        }
        words = _modifiers(flags & ~0x10 if kind == "enum" else flags, _VISIBILITY)
        words += ["abstract"] * (kind == "class" and bool(flags & _ABSTRACT)) + ["sealed"] * bool(permitted)
        tail = (f"{word} {', '.join(names)}" for word, names in clauses.items() if names)
        return " ".join([*words, kind, self._name + generics, *tail])

    def _field(self, field: _ClassMember) -> str:
        kind = _Signature(self._text(field.attributes, "Signature") or field.descriptor).type()
        words = [*_modifiers(field.flags, _FIELD_FLAGS), kind, field.name]
        if "ConstantValue" in field.attributes:
            value = self._pool[_Bytes(field.attributes["ConstantValue"]).take("H")]
            words += ["=", _literal(self._pool[value] if field.descriptor[0] == "L" else value, field.descriptor)]
        return " ".join(words)

    def _method(self, method: _ClassMember) -> str:
        signature = _Signature(self._text(method.attributes, "Signature") or method.descriptor)
        generics, _ = signature.type_parameters(), signature.skips("(")
        parameters, (result, *thrown) = signature.types(")"), signature.types()
        thrown = thrown or self._classes(_Bytes(method.attributes.get("Exceptions", bytes(2))))
        if method.flags & _VARARGS and parameters and parameters[-1].endswith("[]"):
            parameters[-1] = f"{parameters[-1][:-2]}..."
        # A generic signature leaves out the parameters that the compiler puts first.
        names = [name * name.replace("$", "_").isidentifier() for name in reversed(self._parameter_names(method))]
        listed = [f"{kind} {names[at] if at < len(names) and names[at] else f'arg{len(parameters) - 1 - at}'}"
                  for at, kind in enumerate(reversed(parameters))]  # fmt: skip
        is_default = self._flags & _INTERFACE and not method.flags & (_ABSTRACT | _STATIC | _PRIVATE)
        words = [*_modifiers(method.flags, _METHOD_FLAGS), "default" * bool(is_default), generics]
        is_constructor = method.name == "<init>"
        words += [
            "" if is_constructor else result,
            f"{self._name if is_constructor else method.name}({', '.join(listed[::-1])})",
        ]
        # Java has no constructor without a body.
        return " ".join(filter(None, [*words, f"throws {', '.join(thrown)}" * bool(thrown)])) + (
            " {}" if is_constructor else ";"
        )

    def _parameter_names(self, method: _ClassMember) -> list[str]:
        """Return the names that the compiler kept, with an empty one for each that it did not."""
        if "MethodParameters" in method.attributes:
            stream = _Bytes(method.attributes["MethodParameters"])
            return [self._pool[stream.take("I") >> 16] or "" for _ in stream.counted("B")]
        if "Code" not in method.attributes:
            return []
        code = _Bytes(method.attributes["Code"][4:])
        code.take(f"{code.take('I')}s")
        code.take(f"{8 * code.take('H')}s")
        table = _Bytes(self._read_attributes(code).get("LocalVariableTable", bytes(2)))
        variables = [[table.take("H") for _ in range(5)] for _ in table.counted()]
        by_slot = {slot: self._pool[name] for start, _, name, _, slot in variables if not start}
        names, slot = [], int(not method.flags & _STATIC)
        for kind in _Signature(method.descriptor[1:]).types(")"):
            names.append(by_slot.get(slot, ""))
            slot += 1 + (kind in ("long", "double"))
        return names

    def _deprecation(self, attributes: dict[str, bytes]) -> str:
        return "@Deprecated " * ("Deprecated" in attributes)

    def _member(self, stream: _Bytes) -> _ClassMember:
        flags, name, descriptor = (stream.take("H") for _ in range(3))
        attributes = self._read_attributes(stream)
        return _ClassMember(
            flags | _SYNTHETIC * ("Synthetic" in attributes), self._pool[name], self._pool[descriptor], attributes
        )

    def _read_attributes(self, stream: _Bytes) -> dict[str, bytes]:
        return {self._pool[stream.take("H")]: stream.take(f"{stream.take('I')}s") for _ in stream.counted()}

    def _text(self, attributes: dict[str, bytes], name: str) -> str:
        return self._pool[_Bytes(attributes[name]).take("H")] if name in attributes else ""

    def _class(self, number: int) -> str:
        return str(self._pool[self._pool[number]].replace("/", "."))

    def _classes(self, stream: _Bytes) -> list[str]:
        return [self._class(stream.take("H")) for _ in stream.counted()]


def _modifiers(flags: int, words: dict[int, str]) -> list[str]:
    return [word for flag, word in words.items() if flags & flag]


def _modified_utf_8(data: bytes) -> str:
    if data.isascii():
        return data.decode()
    units = data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _literal(value: Any, descriptor: str) -> str:
    if descriptor in ("F", "D"):
        return _float_literal(value, descriptor)
    if descriptor == "C":
        return "'" + _escaped(chr(value)).replace('\\"', '"').replace("'", "\\'") + "'"
    if isinstance(value, str):
        return f'"{_escaped(value)}"'
    return str(bool(value)).lower() if descriptor == "Z" else f"{value}{'L' * (descriptor == 'J')}"


def _escaped(text: str) -> str:
    """Spell text as in a Java string, whose escapes are those of JSON."""
    return json.dumps(text, ensure_ascii=not text.isprintable())[1:-1]


def _float_literal(value: float, descriptor: str) -> str:
    if not math.isfinite(value):
        name = "NaN" if math.isnan(value) else "POSITIVE_INFINITY" if value > 0 else "NEGATIVE_INFINITY"
        return f"{'Float' if descriptor == 'F' else 'Double'}.{name}"
    if descriptor == "D":
        return repr(value)
    from numpy import float32

    return f"{float32(value)!s}f"
