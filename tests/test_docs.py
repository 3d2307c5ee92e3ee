"""The manual's examples run, and what it derives from the code is current."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import fields
from pathlib import Path

import pytest
from loopback import serve
from mcp import Client, StdioServerParameters

from nearfar import Settings, Toolkit

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_python(source, folder):
    return subprocess.run([sys.executable, "-c", source], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_the_readmes_python_example_runs(write):
    root = write({"a.py": "def urlopen(url):\n    pass\n"})
    with serve({"/3/library/os.html": "<h1>os</h1><h2 id='os.walk'>walk</h2><p>Generates file names.</p>"}) as site:
        source = blocks("README.md", "python")[0].replace("https://docs.python.org", site.origin)
        output = run_python(source.replace("web_fetch(*.python.org)", site.rule), root)
    assert "a.py:1: def urlopen(url):" in output
    assert "Generates file names." in output


def test_the_python_guides_example_runs(tmp_path):
    assert run_python(blocks("docs/python.md", "python")[0], tmp_path).endswith("True 3 {'result': 3}\n")


async def test_the_mcp_guides_set_up_works(write):
    server = json.loads(blocks("docs/mcp.md", "json")[0])["mcpServers"]["nearfar"]
    root = write({"a.py": "needle"})
    arguments = [argument.replace("/path/to/project", str(root)) for argument in server["args"]]
    program = shutil.which(Path(server["command"]).name, path=sysconfig.get_path("scripts"))
    async with Client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ))) as client:
        assert (await client.call_tool("search", {"pattern": "needle"})).content[0].text == "a.py:1: needle"


def test_the_configuration_examples_load_and_every_setting_is_listed(write):
    user, project = blocks("docs/configuration.md", "toml")
    Path(os.environ["NEARFAR_CONFIG"]).write_text(user)
    assert len(Toolkit.from_config(write({".nearfar.toml": project}), profile="offline").rules) == 5
    page = (PROJECT / "docs/configuration.md").read_text("utf-8")
    assert [field.name for field in fields(Settings) if f"`{field.name}`" not in page] == []


def test_the_reference_is_current():
    script = runpy.run_path(str(PROJECT / "scripts/write_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "Run scripts/write_reference.py."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_in_the_readme_and_its_links_lead_somewhere(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", prose):
        assert (page.parent / path).exists(), path
        if fragment:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text("utf-8"))
            assert fragment in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
