"""Each framework, and each example, drives the toolkit for a scripted model with the gate intact."""

import json
import re
import runpy
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from fronts.scripted import call
from samples import picture

from nearfar import Toolkit
from nearfar.adapters import for_langchain, for_openai_agents, for_pydantic_ai

REPOSITORY = Path(__file__).parents[2]


async def run_pydantic_ai(toolkit, model, calls, before_run):
    from pydantic_ai import Agent

    model.will(calls, "Done.")
    agent = Agent("openai-chat:scripted", toolsets=[for_pydantic_ai(toolkit)])
    before_run()
    async with agent:
        assert (await agent.run("Go.")).output == "Done."
    return model.said_by("tool")


async def run_openai_agents(toolkit, model, calls, before_run):
    from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
    from openai import AsyncOpenAI

    model.will(calls, "Done.")
    async with AsyncOpenAI() as client:
        agent = Agent(name="a", model=OpenAIChatCompletionsModel("scripted", client), tools=for_openai_agents(toolkit))
        before_run()
        assert (await Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True))).final_output == "Done."
    return model.said_by("tool")


def langchain_model(calls):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    tool_calls = [{"name": name, "args": json.loads(given), "id": str(n)} for n, (name, given) in enumerate(calls)]
    return Scripted(messages=iter([AIMessage("", tool_calls=tool_calls), AIMessage("Done.")]))


async def run_langchain(toolkit, _model, calls, before_run):
    from langchain.agents import create_agent

    agent = create_agent(langchain_model(calls), tools=for_langchain(toolkit))
    before_run()
    messages = (await agent.ainvoke({"messages": ["Go."]}))["messages"]
    replies = [message for message in messages if message.type == "tool"]
    assert all((reply.status == "error") == reply.content.startswith("Error:") for reply in replies)
    return [reply.content for reply in replies]


@pytest.mark.parametrize("run", [run_pydantic_ai, run_openai_agents, run_langchain])
async def test_a_framework_gets_results_corrections_and_refusals(run, root, model, site, other_site):
    async def approve(request):
        return request.subject == site.url("/note.html")

    calls = [
        call("search", pattern="ensure_tool_policy", limit="1"),
        call("search", patern="x"),
        call("read", path=".env"),
        call("web_fetch", url=site.url("/note.html")),
        call("web_fetch", url=other_site.url()),
    ]
    async with Toolkit(root, approve=approve) as toolkit:
        found, corrected, denied, approved, declined = await run(toolkit, model, calls, lambda: None)
    assert found.startswith("permissions.py:4: def ensure_tool_policy")
    assert "Did you mean pattern?" in corrected
    assert "denied" in denied and "hunter2" not in denied
    assert "kettle" in approved
    assert "Fetch cancelled" in declined and other_site.connections == 0


@pytest.mark.parametrize("run", [run_pydantic_ai, run_openai_agents])
async def test_the_tools_offered_follow_a_skill_that_is_used_later(run, root, model):
    async with Toolkit(root) as toolkit:
        await run(toolkit, model, [call("read", path="app.py")], lambda: toolkit.use("review"))
    assert model.tools_offered() == ["search", "read"]
    assert model.requests[-1]["tools"][0]["function"]["parameters"]["required"] == ["pattern"]
    assert ("Look for bugs." in model.said_by("system")) == (run is run_pydantic_ai)


async def test_langchains_fixed_list_still_obeys_a_skill_that_is_used_later(root, model):
    async with Toolkit(root) as toolkit:
        [reply] = await run_langchain(toolkit, model, [call("ls")], lambda: toolkit.use("review"))
    assert "not available while the skill review is active" in reply


def test_langchain_is_told_to_call_asynchronously(root):
    with pytest.raises(NotImplementedError, match="use ainvoke"):
        for_langchain(Toolkit(root))[0].invoke({"pattern": "x"})


@pytest.mark.parametrize("example", ["openai_loop.py", "anthropic_loop.py"])
def test_an_example_answers_with_the_tools(example, root, model, site, monkeypatch, capsys):
    model.will([call("search", pattern="ensure_tool_policy"), call("web_fetch", url=site.url())], "In permissions.py.")
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "argv", [example, "Where is it?"])
    runpy.run_path(str(REPOSITORY / "examples" / example), run_name="__main__")
    assert capsys.readouterr().out == "In permissions.py.\n"
    sent = json.dumps(model.requests[-1]["input" if "openai" in example else "messages"])
    assert "permissions.py:4: def" in sent and site.rule in sent


async def test_the_manuals_examples_run(root, model, monkeypatch):
    from agents import OpenAIChatCompletionsModel
    from openai import AsyncOpenAI

    monkeypatch.chdir(root)
    examples = re.findall(r"(?s)```python\n(.*?)```", (REPOSITORY / "docs/adapters.md").read_text("utf-8"))
    model.will(*[[call("ls")], "Done."] * 2)
    async with AsyncOpenAI() as client:
        models = ["openai-chat:scripted", langchain_model([call("ls")]), OpenAIChatCompletionsModel("scripted", client)]
        for example, scripted in zip(examples, models, strict=True):
            exec(example, names := {})
            assert await names["answer"](scripted, "What is here?") == "Done."
    assert "app.py" in model.said_by("tool")[0]


async def test_each_framework_passes_an_image_on(root, model, write):
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner
    from openai import AsyncOpenAI

    write({"project/a.png": picture()})
    calls, encoded = [call("read", path="a.png")], b64encode(picture()).decode()
    async with Toolkit(root) as toolkit, AsyncOpenAI() as client:
        await run_pydantic_ai(toolkit, model, calls, lambda: None)
        assert f"data:image/png;base64,{encoded}" in str(model.requests[-1])
        # This framework can send only a tool's text through chat completions.
        assert "64x48 pixels" in str(await run_openai_agents(toolkit, model, calls, lambda: None))
        model.will(calls, "Done.")
        agent = Agent(name="a", model=OpenAIResponsesModel("scripted", client), tools=for_openai_agents(toolkit))
        await Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True))
        assert f"data:image/png;base64,{encoded}" in str(model.requests[-1])
        (read,) = (tool for tool in for_langchain(toolkit) if tool.name == "read")
        message = await read.ainvoke({"type": "tool_call", "id": "1", "name": "read", "args": {"path": "a.png"}})
        assert [block.get("base64") for block in message.content_blocks] == [None, encoded]
