"""A small project, a web site and a scripted model, for the tests of every front."""

import pytest
from fronts.scripted import ScriptedModel
from loopback import serve

from nearfar.config import config_folder
from nearfar.settings import own_folder


@pytest.fixture(autouse=True)
def nothing_phones_home(monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")


@pytest.fixture
def root(write):
    files = {
        "project/permissions.py": "import os\n\n\ndef ensure_tool_policy(tool):\n    return tool\n",
        "project/app.py": "from permissions import ensure_tool_policy\n\nensure_tool_policy('read')\n",
        "project/.env": "PASSWORD=hunter2\n",
        "project/.nearfar/skills/review/SKILL.md": (
            "---\nname: review\ndescription: Review code.\ntools: [search, read]\n---\nLook for bugs.\n"
        ),
        "outside.md": "---\nname: outside\n---\nBeyond the root.\n",
    }
    return write(files) / "project"


@pytest.fixture
def own_skills(isolated_environment, tmp_path, monkeypatch):
    """The folder for the user's skills. Not every platform's config folder follows XDG_CONFIG_HOME."""
    monkeypatch.setattr(
        "nearfar.config.own_folder", lambda kind: tmp_path / "config" if kind == "config" else own_folder(kind)
    )
    return config_folder() / "skills"


@pytest.fixture
def site():
    with serve({"/note.html": "<h1>Note</h1><p>The kettle is in the cupboard.</p>"}) as running:
        yield running


@pytest.fixture
def other_site():
    with serve({"*": "<h1>Elsewhere</h1><p>The cups are on the shelf.</p>"}) as running:
        yield running


@pytest.fixture
def model(isolated_environment, monkeypatch):
    with serve() as running:
        scripted = ScriptedModel(running)
        for name, value in scripted.variables.items():
            monkeypatch.setenv(name, value)
        yield scripted
