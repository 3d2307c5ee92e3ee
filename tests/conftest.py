"""What every test gets: an event loop for async tests, and no trace of the developer's own settings."""

import gc
import inspect
import os
import uuid

import pytest
from spare_workers import SpareWorkers
from systems import CAN_LINK, IS_WINDOWS


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
async def spare_workers(anyio_backend):
    """While this lasts, all async tests run in one event loop."""
    yield (spares := SpareWorkers())
    await spares.end()


@pytest.fixture(autouse=True)
async def lent_workers(request, spare_workers, anyio_backend, monkeypatch):
    if request.node.get_closest_marker("own_workers"):
        await spare_workers.end()
    else:
        spare_workers.lend(monkeypatch)


def pytest_collection_finish():
    gc.freeze()  # The frameworks that the tests import are large, and every full collection would walk them again.


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_pycollect_makeitem(collector, name, obj):
    if name.startswith("test") and inspect.iscoroutinefunction(obj):
        pytest.mark.anyio(obj)
    return (yield)


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        upper = name.upper()
        if upper.startswith(("NEARFAR_", "BRAVE_", "TAVILY_", "OPENAI_", "ANTHROPIC_", "OLLAMA_")) or "_PROXY" in upper:
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp(f"home-{uuid.uuid4().hex[:12]}", numbered=False)
    (home / "config.toml").touch()
    monkeypatch.setenv("NEARFAR_CONFIG", str(home / "config.toml"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    for kind in ("CONFIG", "CACHE", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    # On Windows, platformdirs asks the system for this folder unless it is overridden.
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "local"))


class CannotLink(pytest.skip.Exception, Exception):
    """Skips the test. As an Exception, it lets pytest's own attempts to link to its temporary folders fail quietly."""


def cannot_link(*_, **__):
    raise CannotLink("Symbolic links cannot be made here.")


@pytest.fixture(autouse=True)
def skip_at_a_file_that_cannot_be_made(monkeypatch):
    if not CAN_LINK:
        monkeypatch.setattr(os, "symlink", cannot_link)
    if IS_WINDOWS:
        monkeypatch.setattr(os, "mkfifo", lambda *_: pytest.skip("Windows has no FIFOs."), raising=False)


@pytest.fixture
def remote_site(monkeypatch):
    """Lets a loopback site stand for one on another machine, whose cached pages are used without asking it."""
    monkeypatch.setattr("nearfar.web.client.is_loopback", lambda _: False)


@pytest.fixture
def write(tmp_path):
    """Writes `{relative path: text or bytes}` under `tmp_path`, and returns that folder."""

    def write_files(files):
        for name, content in files.items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write_files
