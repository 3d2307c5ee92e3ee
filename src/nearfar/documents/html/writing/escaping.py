"""Keep a page's text from reading as Markdown, with no more backslashes than that takes."""

import re
from itertools import pairwise

from nearfar.documents.markdown import longest_backtick_run

# TeX in its delimiters: \(a*b\), \[a*b\], $$a*b$$, or $a^2$ (but not "$5 or $6").
_TEX = (
    r"\\\([^\n]{1,500}?\\\)|\\\[[^\n]{1,500}?\\]|\$\$[^$]{1,2000}\$\$|\$(?=[^$]{0,200}[\\^_])[^\s$][^$]{0,200}(?<!\s)\$"
)
_ATTRIBUTES = r"(?:\s++[A-Za-z_:][\w.:-]*+(?:\s*=[^<>]{0,500})?)*+"
# What Markdown passes on as HTML or makes a link of: <b class="x">, </b>, <!-- or <https://example.com>.
_TAG = rf"<(?:/?[A-Za-z][A-Za-z0-9-]*+{_ATTRIBUTES}\s*/?>|[!?]|[^\s<>:@]*+[:@][^\s<>]*+>)"
# TeX; a name with a tag in it, List<String> or -S<string>; or what needs a backslash: <b>, \*, `, *, ](, &amp; and ~~.
_MARKUP = re.compile(
    rf"(?P<tex>{_TEX})|(?P<name>(?<![\w.\\`-])[\w.-]++{_TAG}(?:[\w.]*\w)?)|(?={_TAG})<"
    r"|\\(?=[!-/:-@\[-`{-~]|\s*+$)|`|\*++|](?=\()|&(?=#?\w{1,32};)|~(?=~)"
)
_TAG_OR_LINK = re.compile(rf"(?={_TAG})<|](?=\([^()]*[:/])")  # The "<" of <b>, or the "]" of [a](/b).
_CLOSING_STAR = re.compile(r"[^\s*(\[]\*")
_OPENING_STAR = re.compile(r"\*[^\s*]")
# Where a backslash must go in a line that would start a block: before "# a", "> a", "- a", "---", "```", "[a]: b" or
# "<div", and after the digits of "1. a".
_BLOCK_START = re.compile(
    r"^(?:(?=#{1,6}(?: |$)|>|[-+*](?: |$)|[-=*_ ]++$|```++[^`\n]*+$|~~~|\[(?:\\.|[^\]\\\n])++]:|[-:| ]++$|<[A-Za-z/!?])"
    r"|\d{1,9}(?=[.)](?: |$)))",
    re.MULTILINE,
)
_BRACKET = re.compile(r"\\.|\x01[^\x02]*\x02|[\[\]]")  # An escape, a code span, or a bare bracket.


def escape_text(text: str, among_marks: bool = False) -> str:
    """Escape what would read as Markdown. Underscores stay, so that names are as typed, and so does delimited TeX.

    `among_marks` says that the paragraph has Markdown of its own, which a lone `*` or backtick could pair with.
    """
    # Seven scans for one character each take a fraction of the time of one regular expression.
    if not ("*" in text or "]" in text or "&" in text or "<" in text or "`" in text or "~" in text or "\\" in text):
        return text
    opening = _OPENING_STAR.search(text)
    stars_pair = among_marks or bool(opening and _CLOSING_STAR.search(text, opening.start() + 1))
    backticks_pair = among_marks or text.count("`") > 1 or "<" in text

    def escape(match: re.Match[str]) -> str:
        found, start, end = match[0], match.start(), match.end()
        touches_mark = (among_marks and (not start or end == len(text))) or text[end : end + 1] == "`"
        if match["name"] and "`" not in found and not touches_mark:
            return code_span(found)  # List<String> stays whole this way.
        if match["tex"]:
            return defuse_tex(found)
        if found == "`" and not backticks_pair:
            return found
        if found[0] == "*":
            is_spaced = text[start - 1 : start] == " " == text[end : end + 1]
            return r"\*" * len(found) if stars_pair and not is_spaced else found
        return found.replace("<", "\\<") if match["name"] else "\\" + found

    return _MARKUP.sub(escape, text)


def defuse_tex(tex: str) -> str:
    """Break up a tag or link in TeX with a space, which TeX ignores."""
    return _TAG_OR_LINK.sub(r"\g<0> ", tex)


def escape_line_starts(text: str) -> str:
    if "\n" not in text and not _BLOCK_START.match(text):
        return text
    return _BLOCK_START.sub(r"\g<0>\\", text)


def escape_unpaired_brackets(label: str) -> str:
    """Escape the unpaired brackets in a link's label, except those in code, between U+0001 and U+0002."""
    opened, unpaired = [], []
    for match in _BRACKET.finditer(label):
        if match[0] == "[":
            opened.append(match.start())
        elif match[0] == "]" and opened:
            opened.pop()
        elif match[0] == "]":
            unpaired.append(match.start())
    cuts = [0, *sorted(opened + unpaired), len(label)]
    return "\\".join(label[start:end] for start, end in pairwise(cuts))


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    delimiter = "`" * (longest_backtick_run(code) + 1)
    return f"{delimiter} {code} {delimiter}"
