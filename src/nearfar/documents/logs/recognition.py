"""Telling a log by its name or by how it starts."""

from nearfar.languages.registry import language_of
from nearfar.text import lazy_regex
from nearfar.text.decoding import UTF_16, UTF_16_MARKS

GZIPPED_LOG_GLOBS = ("*log.gz", "*log[.-][0-9]*.gz")

_HEAD_BYTES = 16_384
_OPENING_LINES = 5
_MIN_MARKED_LINES, _MIN_MARKED_SHARE = 3, 0.2

_LOG_NAME = lazy_regex(r"(?i)(?:\.log|(?:^|/)(?:syslog|consoletext|nohup\.out)|_log)(?:[.-]\d[\d-]*)?\Z")
_GZIPPED_LOG = lazy_regex(r"log(?:[.-]\d[^/]*)?\.gz\Z")
_ANY_OUTPUT_NAME = lazy_regex(r"(?i)(?:(?:^|/)[^./]*|\.(?:txt|text|out|output|err|stdout|stderr|\d+))\Z")
_COLOUR = lazy_regex(rb"\x1b\[[\d;]*[mK]")
# How a test runner, a compiler, a build tool or a CI service starts a line. Prose seldom does.
_TOOL_LINE = lazy_regex(
    rb"={5,} (?:test session starts|FAILURES|ERRORS) =|[.FEsx]+ +\[ *\d+%\]|Traceback \(most recent|=== RUN "
    rb"|--- (?:FAIL|PASS): "
    rb"| ?(?:FAIL|PASS|FAILED)[ \t]+\S| RUN +v\d|FAILURE: Build|ok +\t| {3,4}(?:Compiling|Updating|Finished"
    rb"|Checking) \S+ [v`\w]"
    rb"|running \d+ tests?$"
    rb"|error(?:\[E\d+\])?: |\S+[:(]\d+(?:[:,]\d+)?\)?: (?:fatal )?(?:error|warning)\b|> Task :|> \S+@\d\S* \S+"
    rb"|npm (?:ERR!|error) "
    rb"|\[(?:INFO|WARNING|ERROR|Pipeline)\] |make(?:\[\d+\])?: |##\[\w+\]|travis_\w+:|Running with gitlab-runner"
    rb"|Started by \w"
    rb"|#\d+ (?:\[|DONE|\d+\.\d)|Step \d+/\d+ :|TAP version \d|Exception in thread |panic: "
)
_SUMMARY = lazy_regex(
    rb"BUILD (?:FAILED|SUCCESSFUL)| *Tests?:? +\d+ (?:failed|passed)|test result: |=* *\d+ (?:failed|passed|failing)\b"
    rb"|Ran \d+ tests? in|\d+ (?:examples|runs|tests), \d+ |make: \*\*\*|Tests run: \d|(?:FAIL|ok +)\t|.* exit code \d"
)
_TIMED_LINE = lazy_regex(
    rb"(?:\xef\xbb\xbf|[^\t]+\t[^\t]+\t)?\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]"
    rb"|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?![\d.,]* -->)"
    rb"|\[?(?:DEBUG|INFO|WARN|WARNING|ERROR)[]: ]"
)


def is_log(path: str, start: bytes) -> bool:
    """Tell whether text is a program's output. Where the name leaves that open, its `start` decides."""
    name, head = path.removesuffix(".gz"), start[:_HEAD_BYTES]
    if not (_LOG_NAME.search(name) or _ANY_OUTPUT_NAME.search(name)):
        return False
    head = head.decode(UTF_16, "ignore").encode() if head.startswith(UTF_16_MARKS) else head  # As PowerShell saves it
    if b"\r" in head and b"\n" not in start:  # CR alone ends its lines, and overwrites nothing.
        return False
    if _LOG_NAME.search(name):
        return True
    if head.startswith(b"#!") or language_of(name).grammar:
        return False
    lines = list(filter(bytes.strip, head.splitlines()))
    if _COLOUR.search(head) or any(map(_TOOL_LINE.match, lines[:_OPENING_LINES])):
        return True
    if any(map(_SUMMARY.match, start[-_HEAD_BYTES:].rstrip().splitlines()[-_OPENING_LINES:])):
        return True
    marked = sum(1 for line in lines if _TOOL_LINE.match(line) or _TIMED_LINE.match(line))
    return marked >= max(_MIN_MARKED_LINES, _MIN_MARKED_SHARE * len(lines))


def is_gzipped_log(path: str) -> bool:
    """Whether a path matches one of GZIPPED_LOG_GLOBS."""
    return path.endswith(".gz") and bool(_GZIPPED_LOG.search(path))
