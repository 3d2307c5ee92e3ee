"""Several roots: their paths, their rules, and the calls that cover them all."""

import json
import os

import pytest
from calling import Answering, places, run_command
from repositories import Repo

from nearfar import ConfigError, Toolkit


@pytest.fixture
def two(write):
    return write(
        {
            "app/main.py": "from api import charge\n\n\ndef checkout():\n    return charge(5)\n",
            "app/secrets/a.txt": "needle in app\n",
            "api/src/billing.py": 'def charge(amount):\n    """Bill the credit card."""\n    return amount\n',
            "api/src/use.py": "from billing import charge\n\ncharge(1)\n",
            "api/secrets/b.txt": "needle in api\n",
            "api/.env": "needle=1\n",
        }
    )


async def call(two, tool, options=None, **arguments):
    async with Toolkit(two / "app", roots={"api": two / "api"}, **options or {}) as toolkit:
        return await toolkit.call(tool, arguments)


async def test_a_search_without_a_path_covers_every_root_with_definitions_first(two):
    found = places(await call(two, "search", pattern="charge"))
    assert found[0] == "api:src/billing.py:1"
    assert sorted(found[1:]) == ["api:src/use.py:1", "api:src/use.py:3", "main.py:1", "main.py:5"]
    assert places(await call(two, "search", pattern="charge", path=".")) == ["main.py:1", "main.py:5"]
    assert len(places(await call(two, "search", pattern="charge", path="main.py, api:src/use.py"))) == 4


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("search", {"pattern": "credit", "output": "grouped", "context": 1}, "api:src/billing.py\n-- charge"),
        ("search", {"pattern": "credit", "output": "count"}, "api:src/billing.py: 1"),
        ("search", {"pattern": "charge", "glob": "api:src/use.*"}, "api:src/use.py:1"),
        ("find_code", {"query": "where is the credit card billed"}, "api:src/billing.py:"),
        ("find_code", {"query": "checkout"}, "main.py:4-5"),
        ("read", {"symbol": "charge"}, "api:src/billing.py:1-3"),
        ("read", {"path": "api:src/billing.py:2"}, "1\tdef charge"),
        ("read", {"path": "api:billing.py"}, "1\tdef charge"),
        ("read", {"path": "../api/src/billing.py"}, "1\tdef charge"),
        ("read", {"path": "api:src", "outline": True}, "api:src/billing.py"),
        ("glob", {"pattern": "*.py"}, "api:src/billing.py\napi:src/use.py\nmain.py"),
        ("ls", {"path": "api:"}, "api:secrets/\napi:src/"),
        ("ls", {}, "secrets/\nmain.py\napi:secrets/\napi:src/"),
        ("ls", {"path": "api:", "depth": 2}, "api:secrets/ (1 file)\n  b.txt"),
        ("references", {"symbol": "charge"}, "charge is defined at api:src/billing.py:1"),
    ],
)
async def test_every_file_tool_works_in_a_further_root(two, tool, arguments, expected):
    assert (await call(two, tool, **arguments)).text.startswith(expected)


async def test_uses_in_a_root_without_the_definition_are_possible(two):
    uses = (await call(two, "references", symbol="charge")).data["references"]
    assert {(use["path"], use["certain"]) for use in uses} == {("api:src/use.py", True), ("main.py", False)}


async def test_an_absolute_path_is_named_by_its_root_and_others_stay_refused(two):
    assert (await call(two, "read", path=str(two / "api/src/use.py"))).data["path"] == "api:src/use.py"
    (two / "other.txt").write_text("x")
    for path in (str(two / "other.txt"), "api:../other.txt"):
        assert "outside the root" in (await call(two, "read", path=path)).text


@pytest.mark.parametrize(
    ("options", "visible"),
    [
        ({}, ["api:secrets/b.txt", "secrets/a.txt"]),
        ({"deny": ["read(secrets/**)"]}, []),
        ({"deny": ["read(api:secrets/**)"]}, ["secrets/a.txt"]),
        ({"deny": ["read(api:)"]}, ["secrets/a.txt"]),
        ({"allow": ["read(.env)"]}, ["api:secrets/b.txt", "secrets/a.txt"]),
        ({"allow": ["read(api:.env)"]}, ["api:.env", "api:secrets/b.txt", "secrets/a.txt"]),
    ],
)
async def test_a_restriction_without_a_place_holds_everywhere_and_a_permission_does_not(two, options, visible):
    result = await call(two, "search", options, pattern="needle", output="files", include_ignored=True)
    assert sorted(file["path"] for file in result.data["files"]) == visible


async def test_the_rule_that_a_refusal_offers_works(two):
    assert "--allow 'read(api:/.env)'" in (await call(two, "read", path="api:.env")).text
    assert (await call(two, "read", {"allow": ["read(api:/.env)"]}, path="api:.env")).ok
    asked = Answering(True)
    await call(two, "read", {"ask": ["read(api:src/**)"], "approve": asked}, path="api:src/use.py")
    assert [(each.subject, each.rule) for each in asked.requests] == [("api:src/use.py", "read(api:/src/use.py)")]


async def test_a_root_inside_another_is_searched_once_and_keeps_the_rules_of_both(two):
    async with Toolkit(two, roots={"api": two / "api"}) as toolkit:
        assert places(await toolkit.call("search", {"pattern": "credit"})) == ["api:src/billing.py:2"]
    for rule, path in (("read(api/src/**)", "api:src/use.py"), ("read(api:src/**)", "api/src/use.py")):
        async with Toolkit(two, roots={"api": two / "api"}, deny=[rule]) as toolkit:
            assert "denied" in (await toolkit.call("read", {"path": path})).text


@pytest.mark.skipif(os.name == "nt", reason="A name cannot hold a colon there.")
async def test_a_file_that_has_such_a_name_wins(two):
    (two / "app/api:src").write_text("mine\n")
    assert (await call(two, "read", path="api:src")).data["content"] == "mine"


def test_root_repeats_with_or_without_names(two):
    ran = run_command("search", "needle", "--root", "app", "--root", "api", cwd=two)
    assert ran.stdout.splitlines() == ["secrets/a.txt:1: needle in app", "api:secrets/b.txt:1: needle in api"]
    ran = run_command("read", "web:main.py", "--root", "web=app", "--root", "pay=api", "--json", cwd=two)
    assert json.loads(ran.stdout)["path"] == "main.py"
    ran = run_command("setup", "cursor", "--root", "app", "--root", "pay=api", cwd=two)
    assert json.dumps(f"pay={two / 'api'}") in ran.stdout


@pytest.mark.parametrize("roots", ['{api = "../api"}', '["../api"]', '["api=../api"]'])
async def test_a_profile_names_roots_and_each_root_has_its_own_project_file(two, roots):
    with open(os.environ["NEARFAR_CONFIG"], "w") as config:
        config.write(f'[profiles.default]\nroots = {roots}\ndeny = ["read(api:src/use.py)"]\n')
    (two / "api/.nearfar.toml").write_text('deny = ["read(secrets/**)"]\n')
    async with Toolkit.from_config(two / "app") as toolkit:
        paths = (await toolkit.call("glob", {"pattern": "*"})).data["paths"]
    assert paths == ["api:src/billing.py", "main.py", "secrets/a.txt"]


@pytest.mark.parametrize(("name", "folder"), [("pkg", "api"), ("a/b", "api"), ("", "api"), ("api", "missing")])
def test_a_bad_root_is_an_error_at_start(two, name, folder):
    with pytest.raises(ConfigError, match="root"):
        Toolkit(two / "app", roots={name: two / folder})


async def test_a_path_that_lacks_its_roots_name_gets_a_hint_unless_that_is_denied(two):
    for written, meant in (("src/use.py", "api:src/use.py"), ("api/src", "api:src"), ("api", "api:")):
        assert f"Did you mean {meant}?" in (await call(two, "ls", path=written)).text
    assert "api:" not in (await call(two, "ls", {"deny": ["read(api:src/**)"]}, path="src/use.py")).text


async def test_a_revision_of_a_further_root_is_named_as_a_path_that_works(two):
    Repo(two / "api").commit("All")
    printed = (await call(two, "ls", path="api:rev:HEAD")).text.split("\n")[-1].partition(" is commit")[0]
    assert "rev:HEAD:api:src/" in (await call(two, "ls", path=printed)).text


async def test_a_place_that_is_written_wrongly_gets_its_form(two):
    Repo(two / "app").commit("All")
    for written in ("HEAD:main.py", "rev:HEAD/main.py"):
        assert "rev:HEAD:main.py" in (await call(two, "read", path=written)).text
    assert "Further roots: api:" in (await call(two, "ls", path="apii:src")).text
    assert "rev:" not in (await call(two, "read", path="main.py:checkout")).text
