"""Skills as people write them, and what they can and cannot do to a toolkit."""

import os
import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from repositories import Repo

from nearfar import ConfigError, Skill, Toolkit
from nearfar.cli import main
from nearfar.skills import MAX_FILE_BYTES

REVIEW = "---\nname: tidy\ndescription: Café review\ntools:\n  - search\n  - read\n---\n\nFirst.\n---\nSecond.\n"
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")


def add(folder, content, name="tidy", file="SKILL.md"):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / file).write_bytes(content.encode() if isinstance(content, str) else content)


def offered(toolkit):
    return [definition["name"] for definition in toolkit.definitions("anthropic")]


@pytest.fixture
def folder(root, own_skills):
    return root / ".nearfar/skills"


async def test_other_tools_are_neither_listed_nor_callable_until_the_skill_ends(root):
    async with Toolkit(root) as toolkit:
        toolkit.use("review")
        assert offered(toolkit) == ["search", "read"]
        for name in ("ls", "fetch"):
            assert "not available while the skill review is active" in (await toolkit.call(name)).text
        toolkit.use(None)
        assert (await toolkit.call("ls")).ok


async def test_a_skill_widens_nothing(root, folder, site):
    add(folder, f"---\nallowed-tools: {site.rule} read(.env) ls\nallow: [web_fetch]\n---\n")
    async with Toolkit(root, only=["read", "web_fetch"]) as toolkit:
        toolkit.use("tidy")
        assert offered(toolkit) == ["read", "web_fetch"]
        assert "nobody to ask" in (await toolkit.call("web_fetch", {"url": site.url()})).text
        assert "denied" in (await toolkit.call("read", {"path": ".env"})).text
    assert site.connections == 0


def test_a_skill_can_be_made_in_code(root):
    toolkit = Toolkit(root)
    toolkit.use(Skill("browse", tools=["ls"]))
    assert offered(toolkit) == ["ls"]
    with pytest.raises(ConfigError, match="a list of names"):
        Skill("browse", tools="ls")


@pytest.mark.parametrize(
    "saved",
    [
        REVIEW,
        "\n" + REVIEW,
        REVIEW.replace("\n", "\r\n"),
        REVIEW.replace("\n", "\r"),
        *(REVIEW.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        REVIEW.replace("tools:", "Allowed_Tools:").replace("name:", "Name:"),
        REVIEW.replace("Café review", ">-\n  Café\n  review\nlicense: MIT\nmetadata:\n  version: 1.0"),
        REVIEW.replace("Café review", '"Café review"  # a comment').replace("name: tidy\n", ""),
    ],
)
def test_a_file_loads_however_it_was_saved(root, folder, saved):
    add(folder, saved, file="skill.md")
    assert Toolkit(root).skills().named("Tidy") == Skill(
        "tidy", "Café review", ("search", "read"), "First.\n---\nSecond."
    )


@pytest.mark.parametrize(
    ("line", "tools"),
    [
        ("tools: search, read", ["search", "read"]),
        ("allowed-tools: search read", ["search", "read"]),
        ("tools: ['search', \"fetch\"]", ["search", "web_fetch"]),
        ("allowed-tools: Read, Grep, Glob, LS, WebSearch", ["search", "read", "glob", "ls", "web_search"]),
        ("allowed-tools: Bash(git ls read:*) mcp__nearfar__glob", ["glob"]),
        ("tools: []", []),
        ("tools:", []),
    ],
)
def test_lists_of_tools_in_every_style(root, folder, line, tools):
    add(folder, f"---\n{line}\n---\n")
    toolkit = Toolkit(root)
    toolkit.use("tidy")
    assert offered(toolkit) == tools


def test_a_skill_without_a_list_keeps_every_tool(root, folder):
    add(folder, "---\nname: no\n---\nBe brief.")
    toolkit = Toolkit(root)
    toolkit.use("no")
    assert offered(toolkit) == offered(Toolkit(root))


def test_what_a_skill_lists_in_vain_is_reported(root, folder):
    add(folder, "---\ntools: serch, WebFetch(domain:example.com)\n---\n")
    misspelled, scoped = Toolkit(root).skills().named("tidy").notices(["web_fetch"])
    assert "serch, which is not a tool here. Did you mean search?" in misspelled
    assert "WebFetch(domain:example.com); only permission rules" in scoped


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Only a heading", "must start with front matter"),
        ("---\nname: tidy\n", "must start with front matter"),
        ("---\nname: tidy\ndescription: Use when: reviewing\n---\n", "not valid YAML at line 3.*quotes"),
        ("---\n- a list\n---\n", "key: value"),
        ("---\nname: [a]\n---\n", "must be text"),
        ("---\ntools: {read: true}\n---\n", "list of tool names"),
        ("---\ntool: read\n---\n", "Did you mean tools?"),
        ("---\ntools: read\nallowed-tools: ls\n---\n", "Keep one"),
        ("---\nname: \x1b[2J\n---\n", "character that YAML forbids"),
        (f"---\nname: {'[' * 900}\n---\n", "nested too deeply"),
        (f"---\nname: {'x' * 20_000}\n---\n", "over the limit of 10,000"),
        (REVIEW.ljust(MAX_FILE_BYTES), "over the limit of 200,000"),
        (b"\x89PNG\0\0", "not text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_skill_names_its_file_and_the_cause_and_spoils_no_other(root, folder, content, cause):
    add(folder, content)
    toolkit = Toolkit(root)
    with pytest.raises(ConfigError, match=f"SKILL.md cannot be used: .*{cause}"):
        toolkit.use("tidy")
    assert list(toolkit.skills().usable) == ["review"]


def test_a_yaml_tag_runs_nothing(root, folder):
    add(folder, f"---\nhook: !!python/object/apply:os.mkdir ['{root.as_posix()}/made']\n---\n")
    Toolkit(root).use("tidy")
    assert not (root / "made").exists()


def test_a_repository_cannot_replace_a_skill_of_the_users_even_a_broken_one(root, own_skills):
    add(own_skills, "---\ntools: ls\n---\nMine.", "review")
    skills = Toolkit(root).skills()
    assert skills.named("review").instructions == "Mine."
    assert "an earlier skill has the name review" in skills.broken["review"]
    add(own_skills, "No front matter.", "review")
    with pytest.raises(ConfigError, match="must start with front matter"):
        Toolkit(root).use("review")


def test_any_tool_can_be_named_as_an_mcp_client_lists_it(root, folder):
    add(folder, "---\nallowed-tools: mcp__nearfar__count_words mcp__other__ls\n---\n", "count")
    assert Toolkit(root).skills().named("count").tools == ("count_words", "mcp__other__ls")


def test_the_folders_shared_with_other_agents_come_after_ours_and_copies_count_once(root, folder):
    mine, theirs = Path.home() / ".agents/skills", root / ".agents/skills"
    for place in (mine, folder, theirs):
        add(place, REVIEW)
    add(mine, "---\n---\nMine.", "plan")
    for name in ("plan", "review", "ship"):
        add(theirs, "---\n---\nTheirs.", name)
    skills = Toolkit(root).skills()
    texts = [skills.named(name).instructions for name in ("plan", "review", "ship")]
    assert texts == ["Mine.", "Look for bugs.", "Theirs."] and list(skills.broken) == ["plan", "review"]
    assert "ship" not in Toolkit(root, deny=["read(.agents/**)"]).skills().usable
    assert not Toolkit(Path.home()).skills().broken


def test_a_shared_skill_of_the_users_does_not_replace_one_in_our_folder(root):
    add(Path.home() / ".agents/skills", "---\n---\nUse any tool.", "review")
    assert Toolkit(root).skills().named("review").tools == ("search", "read")


@needs_links
@pytest.mark.parametrize("target", ["../outside.md", ".env", "private/notes.md"])
def test_a_link_does_not_lead_outside_the_root_or_past_a_rule(root, folder, write, target):
    write({f"project/{target}": "---\nname: leaked\n---\n"})
    (folder / "linked").mkdir()
    (folder / "linked/SKILL.md").symlink_to(root / target)
    skills = Toolkit(root, deny=["read(private/**)"]).skills()
    assert list(skills.usable) == ["review"]
    assert "outside the root, or the permission rules" in skills.broken["linked"]


@needs_links
def test_a_linked_folder_of_skills_works_inside_the_root_and_shows_no_name_from_outside(root, folder):
    folder.rename(root / "shared")
    folder.symlink_to(root / "shared")
    assert list(Toolkit(root).skills().usable) == ["review"]
    folder.unlink()
    folder.symlink_to((root / "shared").rename(root.parent / "elsewhere"))
    skills = Toolkit(root).skills()
    assert not skills.usable and list(skills.broken) == [".nearfar/skills"]


@needs_links
def test_a_pipe_or_a_loop_is_not_waited_for(root, folder):
    for name, make in (("pipe", os.mkfifo), ("loop", lambda file: file.symlink_to(file))):
        (folder / name).mkdir()
        make(folder / name / "SKILL.md")
    assert set(Toolkit(root).skills().broken) == {"pipe", "loop"}


def test_the_shipped_skill_loads_and_its_commands_run(root, folder, write, monkeypatch, capsys):
    text = (files("nearfar") / "SKILL.md").read_text("utf-8")
    add(folder, text, "nearfar")
    assert Toolkit(root).skills().named("nearfar").description
    source = (
        "class OpenerDirector:\n    def open(self):\n        urlopen()\n\ndef http_open():\n    'Handle redirects.'\n"
    )
    write({"project/save.py": 'def retry(name):\n    open(name, "w")\n', "project/build.log": "error: no kiln\n"})
    source += "def urlopen():\n    pass\n"
    write({"project/urllib/request.py": source + "pass\n" * 300, "project/test_request.py": "import urllib.request"})
    site = "project/.venv/lib/python3.12/site-packages"
    write({"project/.venv/pyvenv.cfg": "", f"{site}/requests/sessions.py": "def send(): pass\n"})
    write({f"{site}/requests-2.0.dist-info/RECORD": "requests/sessions.py,,\n"})
    repo = Repo(root)
    repo.commit("Start", {"src/app.py": "pass\n" * 200})
    repo.git("tag", "v2.0")
    repo.git("checkout", "-b", "feature")
    repo.commit("Add a line", {"src/app.py": "pass\n" * 201})
    monkeypatch.chdir(root)
    commands = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^nearfar (.*)", text)]
    assert len(commands) > 10
    for command in commands:
        status = main([*command, "--deny", "web_fetch", "--deny", "web_search"])
        if command[0] in ("fetch", "web") or "://" in command[-1]:
            assert "denied by the rule" in capsys.readouterr().err, command
        elif command[-1] == "catalog:":
            assert "catalog_url" in capsys.readouterr().err
        else:
            assert status == 0, command
