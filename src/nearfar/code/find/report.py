"""Reading a bug report, a stack trace or a test's output: its title, words, names, files and messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from itertools import islice, pairwise
from typing import NamedTuple

from nearfar.languages.registry import UNKNOWN, language_of
from nearfar.ranking.postings import with_compounds
from nearfar.ranking.query import MAX_WORDS, STOP_WORDS
from nearfar.ranking.words import qualified_parts, split_words, stem_words

MAX_TITLE_CHARS = 200
MAX_TERMS = 1_000
MAX_NAMES = 200
MAX_MENTIONS = 500
MAX_MESSAGES = 20
MAX_OPTIONS = 30
MAX_QUOTED_LINES = 130
MAX_PAIRED_WORDS = 200
"""How many of a report's first words are paired with their neighbours."""
FILLER = 25
"""A term that is in one report in this many, whatever the project, counts half."""

# What a form leaves behind: `<!-- Describe the bug -->`, `- [x] I have searched`, `### Expected`, `**To reproduce**`.
_TEMPLATE = re.compile(
    r"<!--(?s:(?!<!--|-->).)*+-->|(?<=\n)(?:[ \t]*+[-*] \[[ xX]\].*+|#{2,6} [^`\n]{,90}+|\*\*[^`*\n]{,90}+\*\*):?$",
    re.M,
)
# A line about the reporter's machine: `numpy: 1.26.4`, `attrs==23.1`, `- OS: macOS`, `**Node version**: latest`.
_ENVIRONMENT = re.compile(
    r"(?im)(?<=\n)[^\w\n]{,6}+(?:[\w.+/@()-][\w .+/@()-]{,39}?[*`]*+"
    r"(?::|==?| {2}|@| version| -)[ *`]*+(?:v?\d++\.\d|None\b)"
    r"|(?:OS|operating system|platform|system|browser|machine|processor|executable|time ?zone|[\w. ]{,25}version)"
    r"[\w ()-]{,12}[*`]*+:).{,120}$"
)
# A line that is indented, follows a prompt, imports, assigns (`x = 1`), calls (`f(x)`), or ends in `;`, `{` or `}`.
_CODE_LINE = re.compile(r"^(?:\t|  |>>> |\.\.\. |In \[|\$ |(?:from \S++ )?import |\S++ = |[^\s(]++\(.*\)$)|[;{}]$")
# The first line of a program's output, as against a person's: `Traceback (most`, `=== FAILURES ===`, `--- FAIL: Test`.
_OUTPUT_START = re.compile(
    r"\s*+(?:Traceback \(|[=_-]{3}|FAIL|ERROR: |panic: |thread '|Exception in thread|●|==\d++==|error\[E\d"
    r"|In file included from |\w++Sanitizer:)"
)
# The way by which a compiler reached a header, which it prints before the error.
_INCLUDED_FROM = re.compile(r"(?m)^(?:In file included | {9,}+)from \S++$")
# A file's path, and its line if it is a frame: `File "/x/app.py", line 12`, `at run (C:\x\app.js:12:5)`,
# `#0 /x/app.php(12)`, `in /x/App.cs:line 12`, `/x/app.py in run(self)`, `in /x/app.php on line 12`,
# `http://host/app.js?t=1:12:5`. Or a link: `https://host/x/app.py#L12`.
_PATH = re.compile(
    r"(?<![\w./\\@+-])(?P<path>[\w./\\@+-]+\.[A-Za-z]\w{,5}+)(?![\w/\\]|\.\w)"
    r"(?:(?:\"?, line |:line | on line |(?:\?[\w=&.-]{,60}+)?:|\((?=\d++(?:,\d++)?\)[: ]))(?P<line>\d{1,7})"
    r"|#L(?P<link>\d{1,7})|(?P<bare>(?= in \S+\()))?"
)
# A frame of the JVM, which names a package and no folder: `at app//com.shop.Cart$Line.total(Cart.java:12)`.
_JVM_FRAME = re.compile(r"\bat (?:[\w.@]*+/)*+([\w$.<>-]++)\((?=\w++\.\w++:\d)")
# What is added to a text on its way here: a byte order mark, a terminal's colour (ESC `[31m`), and the name of a
# container before each line (`web-1  | `).
_WRAPPING = re.compile(r"\ufeff|\x1b\[[\d;]*+m|^[A-Za-z][\w.-]{,60}[-_]\d++ ++\| ?", re.M)
# A trace inside a JSON string, as logs hold it: `last):\n  File \"app.py\"`, `Error\n\tat Cart.total`.
_ESCAPED_TRACE = re.compile(r"\\n(?:  |\\t)")
_ESCAPES = {"\\n": "\n", "\\r": "", "\\t": "\t", '\\"': '"', "\\\\": "\\"}
# Python's frames, which alone come outermost first: `File "app.py", line 3`, or pytest's `app.py:3: in run`.
_OUTERMOST_FIRST = re.compile(r"most recent call last|\.py\", line \d|\.py:\d++: ")
# The function of a frame, after its location: `, in run`, `: in run`, ` in run(`, ``:in `run'``, `:in 'Cart#run'`.
_FUNCTION = re.compile(r"[,:]? ?in [`']?(?:[\w:]++[.#])*+(\w++)")
# `ValueError: no such key`, `panic: no such key`, `error[E12]: no such key`, `DeprecationWarning: no such key`.
_MESSAGE = re.compile(r"(?i:error|exception|warning|panic|fatal|failed)\S{,12}: ++(.{12,300})")
# The last line of a trace, which a question does not resemble: `KeyError: no such key`.
_RAISED = re.compile(r"\w(?:Error|Exception|Warning): ++\S++ \S++ \S")
# Three words or more in any quotes: `"no such key"`, `` `no such key` ``.
_QUOTED = re.compile(r"(?<!\w)[\"'`“‘]((?:[^\s\"'`“”]++ ){2,30}[^\s\"'`“”’]++)[\"'`”’]")
# The same with single quotes inside: `"can't find the key 'a'"`.
_QUOTED_WITH_QUOTES = re.compile(r"(?<!\w)[\"`“](?=[^\"`“”']{,300}+')((?:[^\s\"`“”]++ ){2,30}[^\s\"`“”]++)[\"`”]")
# A name with any qualifiers: `send`, `Session.send`, `fmt::format`, `$this->send`.
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*+(?:(?:::|->|[.#])[A-Za-z_$][\w$]*+)*+")
# Not a word of prose: `sendFile`, `send_file`, `os.walk`, `HTTPServer`.
_SPELLED_AS_CODE = re.compile(r"[a-z][A-Z]|[_.:>#]|[A-Z]{2}[a-z]{2}")
_CODE_SPAN = re.compile(r"`([^`]++)`")
# `--max-count`, `unused-import`
_OPTION = re.compile(r"(?<![\w/.-])-{,2}+([a-z]{2,30}+(?:-[a-z]{2,30}+){1,6}+)(?![\w/-])")
_URL = re.compile(r"\bhttps?://\S++")
_TOKEN = re.compile(r"\w++")


class Mention(NamedTuple):
    """A file that the report names."""

    parts: tuple[str, ...]
    """The parts of the file's path, which may be on another machine."""
    line: int
    """The line number, from 1, or 0 if none is given."""
    is_frame: bool
    function: str = ""


class Report(NamedTuple):
    title: str
    """The report's first line. For a bare trace, the error message."""
    is_bare_trace: bool
    """Whether the report is a program's output, with no words of a person before it."""
    tokens: list[str]
    """The distinct words and identifiers as written. Those of prose come first."""
    terms: dict[str, tuple[float, float]]
    """How often each term is in prose, and how often in code. One that reports often have counts as less."""
    pairs: list[tuple[str, str]]
    """The terms that are neighbours in the report's first words."""
    names: dict[str, bool]
    """The identifiers in prose, and whether each is in the title."""
    modules: list[tuple[str, ...]]
    """The parts of each dotted name in prose."""
    mentions: list[Mention]
    """The files that the report names. Frames come first, from the failure outwards."""
    messages: list[str]
    options: list[str]
    """The hyphenated names."""
    code: list[str]
    """The lines and spans of code that may have been copied from the source."""
    is_cut: bool
    """Whether the report has more than MAX_TERMS terms."""


def is_report(query: str) -> bool:
    """Whether a query is read as a report: it is long, points to a line of a file, or has an error's message."""
    most_words = MAX_WORDS // 2 if "\n" in query.strip() else MAX_WORDS
    if len(split_words(query)) > most_words or _RAISED.search(query):
        return True
    return any(mention.is_frame or mention.line for mention in _mentions(_unwrapped(query)))


def frames_in(text: str) -> list[Mention]:
    """Find the places that a program's output points to, from the failure outwards."""
    return [mention for mention in _mentions(_unwrapped(text)) if mention.line]


def parse_report(text: str) -> Report:
    text = "\n".join(line.rstrip() for line in _unwrapped(text).strip().splitlines())
    said = _URL.sub(" ", _ENVIRONMENT.sub("", _TEMPLATE.sub("", text)))
    lines = dict(_lines(said))
    prose = [line for line, is_code in lines.items() if not is_code]
    messages = [found[1] for line in lines if (found := _MESSAGE.search(line))]
    title, is_bare_trace = next(iter(lines), ""), _is_bare_trace(text)
    if is_bare_trace and messages and len(prose) < len(lines):
        title = messages[-1 if _OUTERMOST_FIRST.search(text) else 0]
    title = title[:MAX_TITLE_CHARS]

    in_prose, in_code = Counter[str](), Counter[str]()
    for line, is_code in lines.items():
        (in_code if is_code else in_prose).update(dict.fromkeys(_TOKEN.findall(line), 1))
    prose_terms, code_terms = count_terms(in_prose), count_terms(in_code)
    terms = [*count_terms(Counter(_TOKEN.findall(title))) | prose_terms | code_terms]

    dotted = list(dict.fromkeys(tuple(qualified_parts(name)) for line in (title, *prose) for name in _names(line)))
    in_title = {part for name in _names(title) for part in qualified_parts(name)}
    names = {part: part in in_title for parts in dotted for part in parts}
    messages += [quote for line in prose for form in (_QUOTED, _QUOTED_WITH_QUOTES) for quote in form.findall(line)]
    shares = {term: 1 / (1 + FILLER * _filler().get(term, 0)) for term in terms[:MAX_TERMS]}
    first_words = stem_words([word for word in split_words(said)[:MAX_PAIRED_WORDS] if word not in STOP_WORDS])
    pairs = dict.fromkeys(pairwise(term for term in first_words if term in shares))
    return Report(
        title,
        is_bare_trace,
        list(in_prose + in_code),
        {term: (share * prose_terms.get(term, 0), share * code_terms.get(term, 0)) for term, share in shares.items()},
        [(first, second) for first, second in pairs if first != second],
        dict(islice(names.items(), MAX_NAMES)),
        [parts for parts in dotted if 1 < len(parts) < 12][:MAX_NAMES],
        _mentions(text)[:MAX_MENTIONS],
        list(dict.fromkeys(messages))[:MAX_MESSAGES],
        list(dict.fromkeys(_OPTION.findall(said)))[:MAX_OPTIONS],
        _copied_code(text)[:MAX_QUOTED_LINES],
        is_cut=len(terms) > MAX_TERMS,
    )


def count_terms(tokens: Counter[str]) -> dict[str, float]:
    """How often each term occurs, given how often each token does. An identifier is a term, and so are its words."""
    words = [(word, count) for token, count in tokens.items() for word in with_compounds(token)]
    words = [(word, count) for word, count in words if word not in STOP_WORDS and not word.isdigit()]
    terms: dict[str, float] = {}
    for term, (_, count) in zip(stem_words([word for word, _ in words]), words, strict=True):
        terms[term] = terms.get(term, 0) + count
    return terms


@cache
def _filler() -> dict[str, float]:
    """Map each term that reports often have to the share of them that do."""
    rows = (
        line.split() for line in resources.files(__package__).joinpath("filler.txt").read_text("utf-8").splitlines()
    )
    return {term: float(row[0]) for row in rows if row[0] != "#" for term in row[1:]}


def _copied_code(text: str) -> list[str]:
    lines = (line.strip().lstrip("+-").strip() for line in text.split("\n"))
    spans = (span for span in _CODE_SPAN.findall(text) if 12 <= len(span) < 200 and re.fullmatch(r".*[ (=].*", span))
    return list(
        dict.fromkeys([*spans, *(line for line in lines if 20 <= len(line) < 200 and re.search(r"[(=;{]", line))])
    )


def _unwrapped(text: str) -> str:
    """The text as its program wrote it, without what a log, a terminal or an editor has added."""
    if "\n" not in text.strip() and _ESCAPED_TRACE.search(text):
        text = re.sub(r"\\.", lambda found: _ESCAPES.get(found[0], found[0]), text.strip().strip('"'))
    return _WRAPPING.sub("", text)


def _is_bare_trace(text: str) -> bool:
    """Whether the text starts as a program's output does, with a frame, or with an exception above a frame."""
    first, second, *_ = [*text.split("\n", 2), ""]
    opening = f"{first}\n{second}" if re.search("Error|Exception", first) and second[:1].isspace() else first
    return bool(_OUTPUT_START.match(first)) or any(mention.is_frame for mention in _mentions(opening))


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line that has a word, and whether it is code."""
    is_fenced = False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            is_fenced = not is_fenced
        elif _TOKEN.search(line):
            yield line, is_fenced or bool(_CODE_LINE.search(line))


def _names(line: str) -> Iterator[str]:
    """Yield the identifiers in a line: words that are in backticks, called, capitalised, or spelled as code."""
    quoted = {name for span in _CODE_SPAN.findall(line) for name in _NAME.findall(span)}
    for found in _NAME.finditer(line):
        name, is_called = found[0], line.startswith("(", found.end())
        is_capitalised = name[0].isupper() and name.lower() not in STOP_WORDS
        if is_called or is_capitalised or name in quoted or _SPELLED_AS_CODE.search(name):
            yield name


def _mentions(text: str) -> list[Mention]:
    text = _JVM_FRAME.sub(lambda found: "/".join(["at ", *found[1].split(".")[:-2], ""]), text)
    frames, others = [], []
    for found in _PATH.finditer(_INCLUDED_FROM.sub("", text)):
        parts = tuple(part for part in re.split(r"[/\\]", found["path"]) if part.strip("."))
        if len(parts) == 1 and language_of(parts[0]) is UNKNOWN:
            continue  # It is more likely a host's name, or a call such as `items.pop(0)`.
        if found["line"] or found["bare"] is not None:
            function = _FUNCTION.match(text, found.end())
            frames.append(Mention(parts, int(found["line"] or 0), True, function[1] if function else ""))
        else:
            others.append(Mention(parts, int(found["link"] or 0), False))
    return list(dict.fromkeys([*(frames[::-1] if _OUTERMOST_FIRST.search(text) else frames), *others]))


class PathMatcher:
    """Finds the files of this tree that a path from another machine, or a module's name, stands for."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for number, path in enumerate(paths):
            self._by_name[module_parts(path.split("/"))[-1]].append(number)

    def files(self, path: Sequence[str]) -> list[int]:
        """Find the files that a path may mean.

        Another extension will do if none has the same, since `dist/cart.js` may be built from `src/cart.ts`.
        """
        parts, extension = module_parts(path), path[-1].rpartition(".")[2]
        named = self._by_name.get(parts[-1], [])
        alike = [each for each in named if self._paths[each].endswith(f".{extension}")]
        return self._longest_ending(parts, alike) or self._longest_ending(parts, [] if len(path) < 2 else named)

    def modules(self, dotted: Sequence[str]) -> list[int]:
        """Find the files that a dotted name lies in: `shop/cart.py` for `shop.cart.Cart.total`."""
        for length in range(len(dotted), 1, -1):
            if found := self._longest_ending(dotted[:length], self._by_name.get(dotted[length - 1], [])):
                return found
        return []

    def _longest_ending(self, parts: Sequence[str], files: list[int]) -> list[int]:
        """Keep the files whose paths share the longest ending with `parts`.

        A name alone is no match if the folders above it differ: `numpy/core.py` is not `shop/core.py`.
        """
        by_length = defaultdict(list)
        for file in files:
            pairs = zip(reversed(parts), reversed(module_parts(self._paths[file].split("/"))), strict=False)
            same = [theirs == ours for theirs, ours in pairs]
            if all(same[:2]):
                by_length[[*same, False].index(False)].append(file)
        return by_length[max(by_length, default=0)]


def module_parts(path: Sequence[str]) -> list[str]:
    """A path's parts without its extension. A file such as `__init__.py` goes by the name of its folder."""
    name = path[-1].rpartition(".")[0] or path[-1]
    is_entry = name in ("__init__", "index") or path[-1] == "mod.rs"
    return [*path[:-1]] if is_entry and len(path) > 1 else [*path[:-1], name]
