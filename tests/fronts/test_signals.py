"""A server that is told to end, or is killed, leaves no child running."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from repositories import Repo, needs_git

pytestmark = [needs_git, pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")]


def wait_for(condition):
    give_up = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_the_children_end_with_the_server(tmp_path, name):
    Repo(tmp_path / "repo").commit("Add", {"a.py": "def a(): pass\n"})
    (scratch := tmp_path / "scratch").mkdir()
    # It stands for a long `git log -S`, which prints nothing and so gets no SIGPIPE.
    slow = f'#!/bin/sh\ncase "$*" in *needle*) touch "{tmp_path}/started"; exec sleep 60;; esac\n'
    (tmp_path / "git").write_text(f'{slow}exec "{shutil.which("git")}" "$@"\n')
    (tmp_path / "git").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    command = [sys.executable, "-m", "nearfar", "serve", "--root", str(tmp_path / "repo")]
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under `nohup` the server would inherit that it is ignored.
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "history", "arguments": {"symbol": "a", "pattern": "x"}})
        assert server.stdout.readline() and server.stdout.readline()
        send(id=3, method="tools/call", params={"name": "history", "arguments": {"pattern": "needle"}})
        wait_for((tmp_path / "started").exists)
        children = psutil.Process(server.pid).children()
        assert len(children) >= 2 and os.listdir(scratch)
        server.send_signal(number := getattr(signal, name))
        assert server.wait(20) == -number
        wait_for(lambda: all(map(has_ended, children)))
    assert name == "SIGKILL" or not os.listdir(scratch)
