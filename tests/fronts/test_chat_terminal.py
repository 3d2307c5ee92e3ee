"""`nearfar chat` as a person sees it: in a real terminal, and with answers rendered as they arrive."""

import io
import os
import random
import shutil
import subprocess
import sys
import threading
import time

import pytest
from fronts.scripted import call, chunk, stream
from rich.console import Console

from nearfar.chat import markdown

ANSWER = """\
# Title

A `List<T>`, a List<U> and [a link](https://example.com/a) \x1b[2J.

1. One

2. Two

```python
def f():

    return 1
```

| a | b |
|---|---|
| 1 | 2 |

The end.
"""


class Tmux:
    def __init__(self, name):
        self._name = name

    def run(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._name, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    def type(self, *keys):
        self.run("send-keys", *keys)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self.run("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"{text!r} is not on the screen:\n{screen}"
            time.sleep(0.02)
        return screen


@pytest.fixture
def terminal(root, model):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    tmux = Tmux(f"nearfar-test-{os.getpid()}")
    script = '"$0" -m nearfar chat; echo "status $?"; read _'
    tmux.run("new-session", "-d", "-x", "120", "-y", "70", "-c", root, "sh", "-c", script, sys.executable)
    yield tmux
    tmux.run("kill-server")


def test_a_conversation_at_the_terminal(terminal, model, site, other_site):
    typed_ahead = threading.Event()

    def never_finishing():
        yield chunk({"content": "Still **going**"})
        model.site.closing.wait()

    def fetches(_request):
        typed_ahead.wait(60)
        urls = site.url("/note.html"), other_site.url("/note.html"), other_site.url("/queued.html")
        return [call("web_fetch", url=url) for url in urls]

    model.will([call("search", pattern="ensure_tool_policy")], "It is in **permissions.py**.")
    terminal.wait_for("skill: none · tokens: 0 in")
    terminal.type("here is it?", "Home", "w", "Enter")
    screen = terminal.wait_for("tokens: 200 in, 14 out")
    assert 'You › where is it?\n[tool call search(pattern="ensure_tool_policy") → Matched 3 lines' in screen
    assert "It is in permissions.py." in screen

    model.will(fetches)
    terminal.type("read the notes", "Enter")
    terminal.wait_for("thinking")
    terminal.type("y", "Enter")
    typed_ahead.set()
    screen = terminal.wait_for("Confirm fetch? [y/N]")
    assert f"About to fetch:\n{site.url('/note.html')}\n" in screen and other_site.origin not in screen
    assert site.connections == 0
    terminal.type("y", "Enter")
    terminal.wait_for(f"(a: allow 127.0.0.1:{other_site.port}")
    terminal.type("C-c")
    assert "queued.html" not in terminal.wait_for("Cancelled. The conversation is kept.\n\nYou ›")

    model.will(stream(never_finishing()), "Kept.")
    terminal.type("go on", "Enter")
    terminal.wait_for("Still going")
    terminal.type("C-c", "/use review", "Enter")
    terminal.wait_for("skill: review")
    terminal.type("Up", "Up", "Enter")
    terminal.wait_for("Kept.\n\nYou ›")
    assert model.said_by("user") == ["where is it?", "read the notes", "go on", "go on"]
    assert other_site.connections == 0
    terminal.type("C-d")
    assert "Traceback" not in terminal.wait_for("status 0")


def rendered(pieces):
    console, text = Console(file=io.StringIO(), width=80), markdown.MarkdownStream()
    for blocks in [*map(text.add, pieces), text.rest()]:
        if blocks:
            console.print(blocks)
    return console.file.getvalue()


def test_an_answer_looks_the_same_wherever_its_stream_is_cut(monkeypatch):
    monkeypatch.setattr(markdown, "SPLIT_INTERVAL_SECONDS", 0)
    whole = rendered([ANSWER])
    assert "A List<T>, a List<U> and a link (https://example.com/a) \\x1b[2J." in whole
    assert rendered(ANSWER) == whole
    for seed in range(20):
        cuts = sorted(random.Random(seed).sample(range(len(ANSWER)), 12))
        assert rendered(ANSWER[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)) == whole
