import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from calling import run_command
from systems import not_on_windows

import nearfar
from nearfar.cli.commands import OTHER_COMMANDS

COMMAND = [sys.executable, "-m", "nearfar"]


@pytest.fixture
def root(write):
    return write({"src/a.py": "x = 1\n--force Needle\n"})


def test_exit_statuses_and_streams_are_greps(root):
    found, nothing, error = (run_command(*line.split(), cwd=root) for line in ("search needle", "search zz", "read zz"))
    assert (found.returncode, found.stdout, found.stderr) == (0, "src/a.py:2: --force Needle\n", "")
    assert (nothing.returncode, nothing.stderr) == (1, "")
    assert (error.returncode, error.stdout) == (2, "")
    assert error.stderr.startswith("Error: No file or folder zz.")


@pytest.mark.parametrize(
    "line", ["search -e --force src", "search -- --force src", "search Needle -s src -rn", "search -E -t py N.+e"]
)
def test_grep_habits_work(root, line):
    assert run_command(*line.split(), cwd=root).stdout == "src/a.py:2: --force Needle\n"


def test_whole_words_and_lines_around_as_in_grep(write):
    root = write({"a": "cat(<a> #-&~)\nconcat(<a> #-&~)\ncats\n"})
    for arguments in (["cat"], ["cat(<a> #-&~)"], ["-E", "dog|c.t"]):
        assert run_command("search", "-w", *arguments, cwd=root).stdout == "a:1: cat(<a> #-&~)\n"
    assert run_command("search", "cats", "-B2", "-A", "1", cwd=root).stdout.startswith("a-1- ")


@not_on_windows("sh to close them")
def test_closed_streams_leave_the_exit_status(root):
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND, "search", "x"], cwd=root).returncode == 0


def test_json_prints_the_data_and_options_may_come_first(root):
    result = run_command("--root", root, "--json", "glob", "*.py")
    assert json.loads(result.stdout)["paths"] == ["src/a.py"]
    refused = run_command("read", "src/a.py", "--json", "--deny", "read(src/**)", cwd=root)
    assert refused.returncode == 2
    assert "denied" in json.loads(refused.stdout)["error"]


@pytest.mark.parametrize("line", ["", "serch x", "search", "search x --limt 1", "ls --allow lss", "ls --root absent"])
def test_misuse_is_a_message_and_status_2(root, line):
    result = run_command(*line.split(), cwd=root)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr
    assert "Traceback" not in result.stderr


def test_every_command_has_help():
    overview = run_command("--help").stdout
    for command in ("search", "find", "read", "glob", "ls", "fetch", "web", *OTHER_COMMANDS):
        assert f"\n  {command} " in overview
        assert "--root" in run_command(command, "--help").stdout
    assert run_command("--version").stdout == f"nearfar {nearfar.__version__}\n"


def test_search_works_without_path_and_imports_nothing_heavy(root):
    result = run_command("search", "needle", cwd=root, env={**os.environ, "PATH": "", "PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "nearfar" in imported
    assert not imported & {"httpx2", "turbohtml", "mcp", "numpy", "pydantic", "rich", "tree_sitter", "yaml"}


@pytest.mark.parametrize("flags", [[], ["--regex"]])
def test_an_ascii_locale_changes_nothing(write, flags):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run_command("search", "café", *flags, cwd=write({"a": "café"}), env=ascii_only).stdout == "a:1: café\n"


def on_terminal(arguments, root, typed=b"", **variables):
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals.", exc_type=ImportError)
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    os.write(screen, typed)
    subprocess.run([*COMMAND, *arguments], cwd=root, stdin=terminal, stdout=terminal, stderr=terminal, env=environment)
    with open(screen, "rb", buffering=0) as output, open(terminal, "wb"):
        return output.read(65536).decode()


def test_a_terminal_gets_highlighted_matches(root):
    assert "\x1b[1;31mNeedle\x1b[0m" in on_terminal(["search", "needle"], root)
    assert "\x1b" not in on_terminal(["search", "needle"], root, NO_COLOR="1")


def test_colour_follows_the_record_and_not_what_the_text_looks_like(write):
    root = write({"v-1- a.txt": "needle sk-0123456789abcdef \x1b[2J"})
    shown = on_terminal(["search", "needle"], root, SOME_TOKEN="sk-0123456789abcdef")
    assert (
        shown.partition("\n")[0] + "\n"
        == "\x1b[35mv-1- a.txt\x1b[0m:\x1b[32m1\x1b[0m: \x1b[1;31mneedle\x1b[0m [REDACTED] \\x1b[2J\r\n"
    )


def test_a_terminal_is_asked_and_a_pipe_is_refused(root):
    arguments = ["read", "src/a.py", "--ask", "read"]
    assert "x = 1" in on_terminal(arguments, root, typed=b"y\n")
    assert "cancelled" in on_terminal(arguments, root, typed=b"\n")
    assert "nobody to ask" in run_command(*arguments, cwd=root).stderr


def test_a_closed_pipe_is_quiet(root):
    process = subprocess.Popen([*COMMAND, "search", "x"], cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 141


def test_ctrl_c_is_quiet_and_ends_ripgrep(write):
    root = write({"sub/a": "x"})
    os.mkfifo(root / "sub/.ignore")  # ripgrep waits for ever to read it.
    process = subprocess.Popen([*COMMAND, "search", "x"], cwd=root, stderr=subprocess.PIPE, preexec_fn=default_sigint)
    while not (children := psutil.Process(process.pid).children()):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.communicate() == (None, b"")
    assert process.returncode == 130
    assert not psutil.wait_procs(children, timeout=5)[1]


def default_sigint():
    """A test run in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
