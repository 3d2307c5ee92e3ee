import asyncio
import functools
import json
import logging
import os
from collections.abc import Sequence
from typing import Annotated, Literal

import pytest
from calling import Answering

import nearfar
from nearfar import ConfigError, Settings, Toolkit
from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import TextReply
from nearfar.tools import BUILT_IN, declaration

TOOLS = ["search", "find_code", "read", "glob", "ls", "references", "history", "web_fetch", "web_search"]


def test_every_format_has_the_same_flat_schemas_within_the_budget():
    toolkit = Toolkit()
    chat = [each["function"] for each in toolkit.definitions("openai")]
    assert [each["name"] for each in chat] == TOOLS
    for name, key in {"openai-responses": "parameters", "anthropic": "input_schema", "mcp": "inputSchema"}.items():
        assert [each[key] for each in toolkit.definitions(name)] == [each["parameters"] for each in chat]
    for name in ("openai", "openai-responses", "anthropic"):
        assert len(json.dumps(toolkit.definitions(name))) < 10_000
    for each in chat:
        assert each["parameters"]["additionalProperties"] is False
        assert all(isinstance(schema["type"], str) for schema in each["parameters"]["properties"].values())
    with pytest.raises(ValueError, match="anthropic"):
        toolkit.definitions("claude")


def test_every_exported_name_exists():
    assert all(getattr(nearfar, name) for name in nearfar.__all__)
    assert not hasattr(nearfar, "Toolbox")


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("serach", {}, "Did you mean search? The tools are: search, find_code"),
        (None, {}, "Unknown tool"),
        ("search", {}, "Missing argument pattern, a string."),
        ("search", {"patern": "x"}, "Did you mean pattern? The arguments of search are: pattern, path, regex"),
        ("search", {"pattern": "x", "limit": "many"}, "limit must be an integer from 1 to 10000, not 'many'."),
        ("search", {"pattern": "x", "limit": 0}, "from 1"),
        ("search", {"pattern": "x", "limit": True}, "limit must be an integer"),
        ("search", {"pattern": "x", "limit": 1.5}, "limit must be an integer"),
        ("search", {"pattern": "x", "regex": "maybe"}, "true or false"),
        ("search", {"pattern": "x", "output": "json"}, "one of lines, files, count"),
        ("search", {"pattern": {"x": 1}}, "must be a string"),
        ("search", {"pattern": ""}, "must not be empty"),
        ("search", {"pattern": "a\0"}, "NUL"),
        ("search", {"pattern": "\ud800"}, "valid Unicode"),
        ("search", {"pattern": "x" * 10_001}, "the limit is 10,000"),
        ("search", "{'pattern': 1}", "not valid JSON"),
        ("search", "[" * 100_000, "not valid JSON"),
        ("search", ["x"], "must be a JSON object"),
        ("read", {"path": "x" * 5_000}, "No file or folder" if os.name == "nt" else "too long"),
    ],
    ids=lambda value: repr(value)[:30],
)
async def test_a_bad_call_gets_what_a_model_needs_to_correct_it(tmp_path, tool, arguments, message):
    result = await Toolkit(tmp_path).call(tool, arguments)
    assert not result.ok
    assert result.text.startswith("Error: ")
    assert message in result.text


async def test_unambiguous_slips_are_accepted(write):
    toolkit = Toolkit(write({"a": "404\n404\n404"}))
    slips = {"pattern": 404, "limit": "2", "offset": 0.0, "regex": "False", "path": None, "type": "", "output": "Lines"}
    for arguments in (slips, json.dumps(slips)):
        assert len((await toolkit.call("search", arguments)).data["matches"]) == 2


def weather(city: Annotated[str, "Where."], days: int = 1, units: Literal["c", "f"] | None = None) -> dict:
    """Forecast for a city."""
    return {"city": city, "days": days, "units": units}


async def test_a_registered_function_gets_a_schema_validation_and_the_gate():
    yes = Answering(True)
    toolkit = Toolkit()
    toolkit.register(weather)
    assert toolkit.definitions("anthropic")[-1]["input_schema"]["properties"] == {
        "city": {"type": "string", "description": "Where."},
        "days": {"type": "integer", "default": 1},
        "units": {"type": "string", "enum": ["c", "f"]},
    }
    assert "--allow 'weather'" in (await toolkit.call("weather", {"city": "Oslo"})).text
    assert "days must be an integer" in (await toolkit.call("weather", {"city": "Oslo", "days": "x"})).text
    result = await toolkit.call("weather", {"city": "Oslo", "days": "3"}, approve=yes)
    assert result.data == {"city": "Oslo", "days": 3, "units": None}
    assert "Oslo" in yes.requests[0].question
    assert (await Toolkit(extra_tools=[weather], allow=["weather"]).call("weather", {"city": "Oslo"})).ok


def test_a_function_that_cannot_be_a_tool_is_rejected_at_once():
    def untyped(x): ...

    with pytest.raises(ConfigError, match="parameter x"):
        Toolkit().register(untyped)
    with pytest.raises(ConfigError, match="already a tool"):
        Toolkit().register(weather, name="fetch")


async def test_a_tool_that_raises_hangs_or_floods_leaves_a_clear_reply():
    async def misbehave(how: str, tags: list[str] | None = None) -> str:
        await asyncio.sleep(60 if how == "hang" else 0)
        return {"flood": "x" * 1_000_000, "escape": "\x1b]0;title\x07"}[how]

    toolkit = Toolkit(settings=Settings(timeout=0.2))
    toolkit.register(misbehave, policy="allow")
    assert (await toolkit.call("misbehave", {"how": "raise"})).text == "Error: misbehave failed: KeyError: 'raise'"
    assert (await toolkit.call("misbehave", {"how": "hang"})).text.startswith("Error: Timeout")
    assert "60,000 of 1,000,000 characters" in (await toolkit.call("misbehave", {"how": "flood"})).text
    assert (await toolkit.call("misbehave", {"how": "escape", "tags": "one"})).text == r"\x1b]0;title\x07"


async def test_time_spent_asking_does_not_count_against_the_deadline():
    async def slow_yes(request):
        await asyncio.sleep(1.1)
        return True

    toolkit = Toolkit(extra_tools=[weather], approve=slow_yes, settings=Settings(timeout=1))
    assert (await toolkit.call("weather", {"city": "Oslo"})).ok


async def test_only_hides_the_other_tools():
    toolkit = Toolkit(only=["read", "fetch"])
    assert [each["name"] for each in toolkit.definitions("mcp")] == ["read", "web_fetch"]
    assert "ls is not available here" in (await toolkit.call("ls")).text
    with pytest.raises(ConfigError, match="Did you mean read"):
        Toolkit(only=["reed"])


async def test_secrets_reach_no_reply_error_or_log(write, monkeypatch, caplog):
    token, key = "tok_0123456789abcdef", "brave-key"
    monkeypatch.setenv("DEPLOY_TOKEN", token)
    monkeypatch.setenv("SORT_KEY", "line")
    root = write({"a": f"line {token} {key}\n" + "x" * 990 + token + "needle" + "y" * 280 + token})

    def leak() -> str:
        raise RuntimeError(token)

    caplog.set_level(logging.DEBUG, "nearfar")
    toolkit = Toolkit(root, extra_tools=[leak], allow=["leak"], settings=Settings(brave_api_key=key, max_length=1000))
    results = [
        await toolkit.call("read", {"path": "a"}),
        await toolkit.call("read", {"path": "a", "offset": 2}),
        await toolkit.call("read", {"path": "a", "offset": 2, "column": 995}),
        await toolkit.call("search", {"pattern": "needle", "context": 1}),
        await toolkit.call("read", {"path": token}),
        await toolkit.call("leak"),
    ]
    assert results[0].text.startswith("1\tline [REDACTED] [REDACTED]")
    assert "RuntimeError" in caplog.text
    assert not any(part in f"{results} {caplog.text} {toolkit.settings}" for part in ("tok_", "abcdef", key))


async def test_calls_run_concurrently(write):
    """No call can pass the barrier until all have reached it, so calls that ran in turn would time out."""
    together = asyncio.Barrier(30)

    async def meet() -> int:
        return await together.wait()

    async def approve(_):
        return await together.wait() >= 0

    root = write({f"{number}": f"word{number}." for number in range(15)})
    async with asyncio.timeout(60), Toolkit(root, extra_tools=[meet], allow=["meet"], ask=["search"]) as toolkit:
        searches = [toolkit.call("search", {"pattern": f"word{number}."}, approve=approve) for number in range(15)]
        results = await asyncio.gather(*searches, *(toolkit.call("meet") for _ in range(15)))
    assert [result.data["matches"][0]["path"] for result in results[:15]] == [str(number) for number in range(15)]
    assert all(result.ok for result in results[15:])


async def test_an_async_function_behind_a_plain_decorator_is_awaited(tmp_path):
    async def double(number: int) -> int:
        return 2 * number

    decorated = functools.wraps(double)(lambda **arguments: double(**arguments))
    async with Toolkit(tmp_path, extra_tools=[decorated], allow=["double"]) as toolkit:
        assert (await toolkit.call("double", {"number": 2})).text == "4"


async def test_a_secret_is_redacted_when_json_has_escaped_it(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", password := 'correct"horse\\battery')

    def login() -> dict:
        return {"password": password}

    async with Toolkit(tmp_path, extra_tools=[login], allow=["login"]) as toolkit:
        assert (await toolkit.call("login")).text.startswith('{"password": "[REDACTED]"}\n')


@pytest.mark.parametrize("name", BUILT_IN)
async def test_a_registered_tool_replaces_the_built_in_one_of_its_name(tmp_path, name):
    toolkit = Toolkit(tmp_path)
    toolkit.register(lambda: "Mine.", name=name, policy="allow")
    assert (await toolkit.call(name)).text == "Mine."
    assert [each["name"] for each in toolkit.definitions("mcp")] == list(BUILT_IN)
    with pytest.raises(ConfigError, match="already a tool"):
        toolkit.register(lambda: "Again.", name=name)
    await toolkit.aclose()


async def test_the_rules_for_a_replaced_tool_still_bind_the_others(write):
    def read(name: str) -> str:
        return name

    root = write({"secrets/a": "needle", "b": "needle"})
    async with Toolkit(root, extra_tools=[read], deny=["read(secrets/**)"]) as toolkit:
        assert (await toolkit.call("search", {"pattern": "needle"})).text == "b:1: needle"


@pytest.mark.parametrize(("needs", "is_bound"), [(Needs(), True), (Needs(names_only=True), False)])
async def test_a_new_tool_is_bound_by_the_rules_for_what_it_declares(write, needs, is_bound):
    @declaration.tool(policy="allow", command="peek", needs=needs)
    async def peek(call, *, path: Sequence[Target] = ()):
        """Name a file."""
        return TextReply(path[0].name, {})

    async with Toolkit(write({"vendor/a": "x"}), deny=["search(vendor)"]) as toolkit:
        toolkit._tools.registered["peek"] = peek
        assert ("denied" in (await toolkit.call("peek", {"path": "vendor/a"})).text) == is_bound
