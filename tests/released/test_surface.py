"""What the docs of a release show. Anything may be added; nothing in surface.json may go."""

import inspect
import json
import re
import shutil
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from calling import run_command
from loopback import json_reply, serve

from nearfar import Settings, Toolkit
from nearfar.settings import own_folder

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "surface.json").read_text("utf-8"))
PAGE = "<title>T</title><h1>Top</h1><p>Opening words.</p><h2 id='part'>Part</h2><p>The needle is here.</p>"


def look_up(dotted):
    module, _, path = dotted.partition(":")
    found = import_module(module)
    assert path.split(".")[0] in found.__all__
    for name in path.split("."):
        found = getattr(found, name)
    return found


def parameters_of(function):
    """As `[name, kind, is optional]`."""
    parameters = inspect.signature(function).parameters.values()
    return [
        [each.name, each.kind.name, each.default is not each.empty or "VAR" in each.kind.name] for each in parameters
    ]


def keys_of(value, prefix=""):
    """Every key at any depth, as in `matches[].path`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{prefix}[]")}
    if isinstance(value, dict):
        dot = f"{prefix}." if prefix else ""
        return {key for name, item in value.items() for key in (dot + name, *keys_of(item, dot + name))}
    return set()


def flags_of(command):
    return set(re.findall(r"(?:^  |, )(--?[A-Za-z][\w-]*)", run_command(command, "--help").stdout, re.MULTILINE))


async def data_of(root, tool, arguments):
    (root / "a.py").write_text("import os\n\n\ndef needle():\n    return os.sep\n")
    results = json_reply({"results": [{"title": "T", "url": "https://example.com/", "content": "S"}]})
    with serve({"/": PAGE, "/search": results}) as site:
        settings = Settings(searxng_url=site.url("/search"), search_backends=["searxng"])
        async with Toolkit(root, allow=[site.rule], settings=settings) as toolkit:
            url = {"url": site.url(arguments["url"])} if "url" in arguments else {}
            return (await toolkit.call(tool, arguments | url)).data


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_public_name_is_still_there(name):
    assert look_up(name) is not None


@pytest.mark.parametrize(("name", "released"), RELEASED["signatures"].items(), ids=RELEASED["signatures"])
def test_a_signature_still_takes_every_released_call(name, released):
    now = parameters_of(look_up(name))
    positional = [each for each in released if each[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    assert [each for each in released if each not in now] == []
    assert [each for each in now if each not in released and not each[2]] == []


@pytest.mark.parametrize(("name", "fields"), RELEASED["fields"].items())
def test_a_record_still_has_every_released_field(name, fields):
    assert set(fields) - set(look_up(name)._fields) == set()


@pytest.mark.parametrize(("name", "bases"), RELEASED["errors"].items())
def test_an_error_is_still_caught_by_the_same_handlers(name, bases):
    assert set(bases) <= {each.__name__ for each in look_up(name).__mro__}


@pytest.mark.parametrize(("tool", "released"), RELEASED["tools"].items(), ids=RELEASED["tools"])
def test_a_tool_still_takes_every_released_argument(tmp_path, tool, released):
    now = next(each["input_schema"] for each in Toolkit(tmp_path).definitions("anthropic") if each["name"] == tool)
    assert set(now["required"]) <= set(released["required"])
    for name, was in released["properties"].items():
        schema = now["properties"][name]
        assert (schema["type"], schema.get("default")) == (was["type"], was.get("default")), name
        assert set(was.get("enum", ())) <= set(schema.get("enum", ())), name
        assert schema.get("minimum", -1) <= was.get("minimum", -1), name
        assert schema.get("maximum", 10**99) >= was.get("maximum", 10**99), name


@pytest.mark.parametrize(("command", "flags"), RELEASED["flags"].items(), ids=RELEASED["flags"])
def test_a_command_still_has_every_released_flag(command, flags):
    assert set(flags) - flags_of(command) == set()


@pytest.mark.parametrize(("tool", "arguments", "keys"), RELEASED["data"], ids=str)
async def test_data_still_has_every_released_key(tmp_path, tool, arguments, keys):
    assert set(keys) - keys_of(await data_of(tmp_path, tool, arguments)) == set()


def test_the_doctors_report_still_has_every_released_key(tmp_path):
    assert set(RELEASED["doctor"]) - keys_of(json.loads(run_command("doctor", "--json", cwd=tmp_path).stdout)) == set()


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A root and a config folder as a user of format version 1 left them."""
    monkeypatch.setenv("NEARFAR_CONFIG", str(HERE / "config/config.toml"))
    monkeypatch.setattr(
        "nearfar.config.own_folder", lambda kind: HERE / "config" if kind == "config" else own_folder(kind)
    )
    return shutil.copytree(HERE / "project", tmp_path / "project")


def test_a_stored_config_opens_whole(stored):
    toolkit = Toolkit.from_config(stored)
    written = tomllib.loads((HERE / "config/config.toml").read_text("utf-8"))["profiles"]["default"]
    rules = {(action, rule) for action in ("allow", "ask", "deny") for rule in written.pop(action)}
    assert set(toolkit.rules) == rules | {("ask", "web_search"), ("deny", "read(customer-data/**)")}
    [login] = toolkit.settings.credentials
    assert {login.origin: {"headers": login.headers, "cookies": login.cookies}} == written.pop("credentials")
    assert {key: getattr(toolkit.settings, key) for key in written} == written
    assert ("deny", "read(*.sqlite)") in Toolkit.from_config(stored, profile="offline").rules


def test_stored_path_rules_keep_their_meaning(stored):
    paths = ["a.py", ".env", "prod/.env", "a.pem", "private/a", "secrets/a", "keys/a", "customer-data/a", "vendor/a"]
    assert list(filter(Toolkit.from_config(stored).may_read, paths)) == ["a.py", ".env", "prod/.env", "vendor/a"]


def test_stored_skills_open_whole(stored):
    skills = Toolkit.from_config(stored).skills()
    assert not skills.broken
    assert {name: (each.description, list(each.tools), each.instructions) for name, each in skills.usable.items()} == {
        "review": (
            "Review code without using the web.",
            ["search", "find_code", "read"],
            "Look for bugs before style.",
        ),
        "browse": ("Read the web.", ["search", "web_fetch"], "Cite each page."),
    }
