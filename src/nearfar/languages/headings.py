"""A Markdown file's headings, as definitions whose extent is their section."""

import re
from collections.abc import Iterator

from nearfar.languages.definition import MAX_SIGNATURE_CHARS, Definition, DefinitionKind

_HASHES = re.compile(r" {0,3}(#{1,6})(?:[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++)")
_FENCE = re.compile(r"\s*+(?:[-*+] ++|\d++\. ++)?(`{3,}+(?!.*`)|~{3,})")
_NOT_A_PARAGRAPH = re.compile(r"$|\s{4}|\t| *+(?:[>|<]|[-*+] |\d++[.)] )")


def find_headings(text: str) -> list[Definition]:
    """The sections of `text`, not yet nested."""
    lines = [line.rstrip() for line in text.rstrip().split("\n")]
    sections: list[Definition] = []
    open_sections: list[tuple[int, int, str]] = []

    def close(level: int, last: int) -> None:
        while not lines[last - 1] and last > 1:
            last -= 1
        while open_sections and open_sections[-1][0] >= level:
            own_level, line, title = open_sections.pop()
            signature = f"{'#' * own_level} {title}"
            sections.append(Definition((title,), DefinitionKind.TYPE, signature, (line, 0), (last, 1), name_line=line))

    for level, line, title in _headings(lines):
        close(level, line - 1)
        open_sections.append((level, line, title))
    close(1, len(lines))
    return sections


def _headings(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The level, line number and title of each heading outside code, comments and front matter."""
    front_matter = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0
    fence, in_comment, paragraph = "", False, 0
    for number, line in enumerate(lines[front_matter:], front_matter + 1):
        paragraph_above, paragraph = paragraph, 0
        if fence:
            if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
                fence = ""
        elif in_comment or line.startswith("<!--"):
            in_comment = "-->" not in line
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif hashes := _HASHES.match(line):
            title = line[hashes.end() :]
            unclosed = title.rstrip("#")
            yield len(hashes[1]), number, _title(unclosed if unclosed.endswith(" ") else title)
        elif _UNDERLINE.fullmatch(line):
            if paragraph_above > 0:
                yield (
                    1 if "=" in line else 2,
                    paragraph_above,
                    _title(" ".join(lines[paragraph_above - 1 : number - 1])),
                )
        elif line:
            # Negative within a list, a quotation or a table, where a row of dashes is a rule.
            paragraph = -1 if _NOT_A_PARAGRAPH.match(line) else paragraph_above or number


def _title(text: str) -> str:
    return " ".join(text.split())[:MAX_SIGNATURE_CHARS]
