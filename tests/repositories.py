"""Real git repositories for tests, and `git http-backend` to serve them on loopback."""

import os
import shutil
import subprocess

import pytest
from loopback import Reply

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")


class Repo:
    """Each commit is a day after the one before."""

    def __init__(self, folder, *options):
        self.folder, self.days = folder, 0
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", *options)

    def git(self, *arguments, stdin=None):
        date = f"{1_700_000_000 + 86_400 * self.days} +0000"
        values = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": date}
        variables = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in values.items()}
        command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
        ran = subprocess.run(command, cwd=self.folder, env=os.environ | variables, input=stdin, capture_output=True)
        assert not ran.returncode, ran.stderr
        return ran.stdout.decode().strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files=None):
        self.write(files or {})
        self.days += 1
        self.git("add", "-A", "--force")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def move(self, old, new, message="Move"):
        (self.folder / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)
        return self.commit(message)


def git_backend(folder, version=2):
    """A route that serves the repositories under `folder`, in that version of the protocol."""

    def answer(request):
        variables = {
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if version == 2 else "",
        }
        ran = subprocess.run(
            ["git", "http-backend"], env=os.environ | variables, input=request.body, capture_output=True
        )
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Reply(body, headers.get("Content-Type"), int(headers.get("Status", "200")[:3]))

    return answer
