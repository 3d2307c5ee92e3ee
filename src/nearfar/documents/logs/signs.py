"""The signs that a log's line can show, such as a failed test, a stack frame or a download's progress."""

import re
from enum import IntFlag, auto


class Sign(IntFlag):
    FAILED_TEST = auto()
    ERROR = auto()
    EXCEPTION = auto()
    TALLY = auto()
    """A count of failures that is not zero."""
    BAD_EXIT = auto()
    """A command's or a build tool's last word on a failure."""
    FAILED_STEP = auto()
    """The same from the CI service."""
    GOOD_END = auto()
    """A last word on success."""
    TROUBLE = auto()
    """Words such as "cannot" and "not found", which a passing build prints too."""
    COMPARISON = auto()
    FRAME = auto()
    LOCATION = auto()
    DETAIL = auto()
    """A line of quoted source or of a diff."""
    ROUTINE = auto()
    """A test that passed, or a file that was fetched or compiled. Whatever else it says is part of a name."""
    WARNING = auto()
    SUCCESS = auto()
    PROGRESS = auto()
    COMMAND = auto()
    INDENT = auto()


FAILURES = Sign.FAILED_TEST | Sign.ERROR | Sign.EXCEPTION | Sign.TALLY | Sign.BAD_EXIT | Sign.FAILED_STEP
MAX_JUDGED_CHARS = 240

# What a CI service puts before every line: a time, after the job and the step in `gh run view --log`.
STAMP = re.compile(
    r"(?:[^\t]{1,100}\t[^\t]{1,100}\t)?\ufeff?"
    r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?(?: \d\d[OE]\+?)?(?: |$)"
    r"|#\d+ \d+\.\d+(?: |$)"
)
_NUMBER = re.compile(r"0*+[1-9][0-9a-f]{6,}|[1-9]\d*+")
_ERROR_LEVEL = re.compile(r'(?i)"(?:level|severity|levelname|log\.level)": ?"(?:error|fatal|critical)"')
_WORD = re.compile(r"[a-z]+")
_SPACE = r"(?:\[info\])?\s*+"

# The numbers in these are 0 or 1: see `shape_of`.
_STARTS = {
    Sign.FAILED_TEST: rf"{_SPACE}(?:1\)(?: |$)|not ok\b|[✗✘✕×✖●❌⨯] |\[-\] |_{{3,}} .+ _{{3,}}$|---- .+ stdout ----|"
    r"(?:Failure|Error):$|(?:Failures|Failed (?:tests|examples)|failures):|Failed \S+ \[|Failure/Error)",
    Sign.ERROR: r"\s*+(?:E {2,}|[eE]: |! |\*\* \(|##\[error\](?!Process completed)|::error\b|\[(?:error|Error)\]|"
    r"[Ee]rror\b(?![\w./-]|\s+\.\.\.)|\* What went wrong|1:1\s+error\b)",
    Sign.EXCEPTION: r"[\w.]+(?:Error|Exception):$|\s*+(?:Traceback \(|panic: |Caused by:|Exception in thread"
    r"|Debugger entered|Stack ?[Tt]race:|stacktrace:)",
    Sign.FRAME: rf"{_SPACE}(?:at \S|File \".+\", line 1|from \S+:1|# \S+:1|#[01] |❯ \S+.*:1|\S+:1:in\b"
    rf"|\S+:1(?: \+0x\w+)?$|1: \w+::)",
    Sign.DETAIL: rf"{_SPACE}(?:>? ?1? *[|│]|[~^]+ *$|[~^]{{2}}|-->|[-+](?: |\w)|@@ |> {{3}}|= (?:note|help)|(?:note"
    rf"|help):)",
    Sign.COMMAND: r"\$ |\++ |##\[(?:group|command|section)\]|\[Pipeline\]|> Task |travis_|Step 1/1|Run ",
    Sign.INDENT: r"(?:\[\w+\] )?\s",
}
# A pattern is tried only on a line with one of its words. An empty one needs just the word.
_WITH_WORDS = [
    (Sign.FAILED_TEST, "fail failed failure failures", r"(?<![\w/.=-])FAIL(?:ED"
     r"|URES?)?(?![\w/=])(?<!BUILD FAILED)(?<!BUILD FAILURE)|\*Failed"),
    (Sign.ERROR, "error err fatal critical severe errors",
     r"(?<![\w/.=-])(?:(?:ERRORS?|FATAL|CRITICAL|SEVERE)(?![\w/=.])|ERR!|npm error|(?:[Ee]rror|[Ff]atal)(?:\[\w+\]"
     r"| [A-Z]+[01]+| at .+| in .+)?:(?!:))"
     r"|level\"?[=:] ?\"?(?:error|fatal)"),
    (Sign.EXCEPTION, "panicked segmentation aborted killed sigsegv sigabrt",
     r"panicked at|Segmentation fault|Aborted \(|\bKilled\b|SIGSEGV|SIGABRT"),
    (Sign.TALLY, "failed failing failure failures error errors problem problems offenses",
     r"(?i)(?<![\w.:])1 (?:tests? |specs? |suites? )?(?:fail(?:ed|ing|ures?)|errors?|problems?|offenses)\b(?!:)"
     r"|\b(?:fail(?:ed|ures)|errors) ?[:=] *1"),
    (Sign.BAD_EXIT, "exit exited returned make build halted",
     r"(?i)\b(?:exit(?:ed)?|returned)\b[ \w-]{0,28}?[ :=(]-?1\b|make(?:\[1\])?: \*\*\*|\bbuild fail(?:ed|ure)"
     r"|execution halted"),
    (Sign.FAILED_STEP, "exited completed job finished",
     r"\" (?:failed and )?exited with 1|Process completed with exit code 1|ERROR: Job failed|^Finished: FAILURE"
     r"|^Exited with code"),
    (Sign.GOOD_END, "passed passing ok success successful succeeded exited failures",
     r"(?i)\b1 (?:tests? )?(?:passed|passing)\b|^ok\b|result: ok|build succe|job succeeded|finished: success"
     r"|exited with 0|\b0 failures"),
    (Sign.TROUBLE, "cannot unable missing denied undefined invalid unknown unexpected refused timeout timed failed "
     "fail fails "
     "error errors failure exception couldn broken illegal unresolved mismatch", ""),
    (Sign.TROUBLE, "not no", r"(?i)could not|not found|no such|does not|not be|no .+ found"),
    (Sign.COMPARISON, "expected actual assert assertion received got want expect differ", ""),
    (Sign.WARNING, "warning warn warnings deprecated deprecation", ""),
    (Sign.SUCCESS, "ok pass passed passing success successful successfully done skipped skip", ""),
    (Sign.PROGRESS, "downloading downloaded installing installed fetching compiling compiled unpacking preparing "
     "selecting setting "
     "collecting resolving building checking using get receiving copying creating linking extracting", ""),
]  # fmt: skip
_ANYWHERE = {
    Sign.EXCEPTION: r"(?:Error(?<=\wError)|Exception(?<=\wException)|Failure(?<=\wFailure))(?:: | \[|(?<!:)$)",
    Sign.LOCATION: r"\.[a-zA-Z]{1,6}(?::1|\(1,|:line 1|\"?,? line 1)",
    Sign.SUCCESS: r"[✓✔√]|exited with 0",
}

_ROUTINE = re.compile(
    r"^\s*+(?:[✓✔√] |ok 1 |--- PASS|=== RUN|PASS |(?:\[INFO\] )?(?:Compiling|Download(?:ing|ed)) \S+ \S+)"
    r"| PASSED(?: *\[ *[01]+%\])?$| \.\.\. ok$"
)

_START_TESTS = [(int(sign), re.compile(pattern).match) for sign, pattern in _STARTS.items()]
_WORD_TESTS = [
    (int(sign), frozenset(words.split()), re.compile(pattern).search) for sign, words, pattern in _WITH_WORDS
]
_OTHER_TESTS = [(int(sign), re.compile(pattern).search) for sign, pattern in _ANYWHERE.items()]
_KNOWN_WORDS = frozenset().union(*(words for _, words, _ in _WORD_TESTS))


def without_stamp(line: str) -> str:
    return line[stamp.end() :] if (stamp := STAMP.match(line)) else line


def shape_of(line: str) -> str:
    """Return the start of a line without its time, and with 1 for any number but 0. A repeat has the same shape."""
    start = without_stamp(line[: 2 * MAX_JUDGED_CHARS])[:MAX_JUDGED_CHARS].rstrip()
    # In a record of JSON, the level may come anywhere.
    level = _ERROR_LEVEL.search(line) if len(start) > MAX_JUDGED_CHARS // 2 and start[0] == "{" else None
    return _NUMBER.sub("1", f"{start} level=error" if level else start)


def signs_of(shape: str) -> int:
    if _ROUTINE.search(shape) and "FAIL" not in shape:
        return int(Sign.ROUTINE)
    signs = 0
    for sign, test in _START_TESTS:
        if test(shape):
            signs |= sign
    for sign, test in _OTHER_TESTS:
        if test(shape):
            signs |= sign
    if words := _KNOWN_WORDS.intersection(_WORD.findall(shape.lower())):
        for sign, wanted, test in _WORD_TESTS:
            if not words.isdisjoint(wanted) and test(shape):
                signs |= sign
    return signs
