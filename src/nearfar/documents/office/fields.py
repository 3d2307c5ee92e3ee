"""Word's fields, in all three of its formats. A field has an instruction, which is not shown, and a result."""

import re
from dataclasses import dataclass, field

from nearfar.documents.office.content import Look, Run

_ARGUMENT = re.compile(r'"([^"]*)"|(\S+)')


@dataclass(slots=True)
class _OpenField:
    instruction: list[str] = field(default_factory=list)
    link: str = ""
    is_in_result: bool = False


class FieldStack:
    """The fields that are open at a point in the text. They nest, and may span paragraphs."""

    def __init__(self) -> None:
        self._open: list[_OpenField] = []
        self._in_instruction: list[_OpenField] = []

    def begin(self) -> None:
        self._open.append(_OpenField(link=self._open[-1].link if self._open else ""))
        self._in_instruction.append(self._open[-1])

    def separate(self) -> None:
        """Pass from the innermost field's instruction to its result."""
        if self._open and not (own := self._open[-1]).is_in_result:
            own.is_in_result = True
            self._in_instruction.pop()
            name, *arguments = self._words(own)
            if name.upper() == "HYPERLINK" and arguments and not arguments[0].startswith("\\"):
                anchor = arguments[arguments.index("\\l") + 1 :][:1] if "\\l" in arguments else []
                own.link = "#".join([arguments[0].replace("\\\\", "\\"), *anchor])

    def end(self, look: Look, *, has_result: bool | None = None) -> list[Run]:
        """Close the innermost field. Returns what it draws if it has no saved result."""
        if not self._open:
            return []
        has_result = self._open[-1].is_in_result if has_result is None else has_result
        self.separate()
        name, *arguments = self._words(self._open.pop())
        if has_result or not arguments:
            return []
        if name.upper() == "SYMBOL" and (code := re.fullmatch(r"\d{1,4}|0x[\da-fA-F]{1,4}", arguments[0])):
            font = "".join(arguments[arguments.index("\\f") + 1 :][:1]) if "\\f" in arguments else look.font
            return self.shown(chr(int(code[0], 16 if "x" in code[0] else 10)), look._replace(font=font))
        shown = {"MACROBUTTON": arguments[1:], "EQ": [name, *arguments]}.get(name.upper(), [])
        return self.shown(" ".join(shown), look)

    def shown(self, text: str, look: Look) -> list[Run]:
        """Take in text, and return it as a run unless it is part of an instruction."""
        if self._in_instruction:
            self._in_instruction[-1].instruction.append(text)
            return []
        return [Run(text, look._replace(link=self._open[-1].link) if self._open and self._open[-1].link else look)]

    @staticmethod
    def _words(own: _OpenField) -> list[str]:
        return [quoted or bare for quoted, bare in _ARGUMENT.findall("".join(own.instruction))] or [""]
