"""`nearfar chat` without a terminal, and the conversation behind it, against a scripted model."""

import asyncio
import hashlib
import io
import json
import os
import sys
import threading
from base64 import b64encode
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from fronts.scripted import call, chunk, failure, stream
from loopback import Reply, redirect, serve
from samples import picture

from nearfar import Toolkit
from nearfar.chat.confirming import Confirmations
from nearfar.chat.conversation import MAX_ROUNDS, Conversation
from nearfar.chat.history import MAX_REPLIES_WITH_IMAGES
from nearfar.chat.models import choose_endpoint
from nearfar.chat.saving import ConversationFiles
from nearfar.chat.views import PlainView
from nearfar.cli import main
from nearfar.config import config_file

CONTEXT_FULL = [
    failure(400, "Too long.", code="context_length_exceeded"),
    failure(400, "request (9000 tokens) exceeds the available context size", type="exceed_context_size_error"),
]


@pytest.fixture
def chat(root, model, monkeypatch, capsys):
    """Runs the command, with `lines` on standard input. Gives the status, standard output and standard error."""

    def run(*arguments, lines=()):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode("utf-8-sig"))))
        roots = [] if "--root" in arguments else ["--root", str(root)]
        return main(["chat", *roots, *arguments]), *capsys.readouterr()

    return run


@asynccontextmanager
async def conversing(root, ask):
    endpoint = choose_endpoint(None)
    async with Toolkit(root) as toolkit, endpoint.model, asyncio.timeout(30):
        yield Conversation(toolkit, endpoint, PlainView(), Confirmations(ask))


@pytest.mark.parametrize("choice", [[], ["--model", "anthropic:scripted"], ["--model", "ollama:qwen3:8b"]])
def test_one_question_puts_the_answer_alone_on_standard_output(chat, model, choice):
    model.will(["Let me look.", call("search", pattern="ensure_tool_policy")], "It is at `permissions.py:4`.")
    status, out, err = chat("where is it?", *choice)
    assert (status, out) == (0, "It is at `permissions.py:4`.\n")
    assert err.startswith('Let me look.\n[tool call search(pattern="ensure_tool_policy") → Matched 3 lines: perm')
    assert err.count("\n") == 2 and "app.py:3" in str(model.requests[-1]["messages"])
    assert model.requests[-1]["model"] == (choice[1].partition(":")[2] if choice else "scripted")
    assert model.site.paths[-1] == ("/v1/messages" if "anthropic:scripted" in choice else "/v1/chat/completions")


@pytest.mark.parametrize("url", [None, "", "https://api.openai.com/v1/"])
def test_openai_itself_gets_the_responses_api(model, monkeypatch, url):
    monkeypatch.delenv("OPENAI_BASE_URL") if url is None else monkeypatch.setenv("OPENAI_BASE_URL", url)
    chosen = choose_endpoint(None).model  # Nothing is sent.
    assert (type(chosen).__name__, chosen.base_url) == ("OpenAIResponsesModel", "https://api.openai.com/v1/")


@pytest.mark.parametrize("choice", ["gpt-5.6", "openai-responses:gpt-5.5"])
def test_the_responses_api_gets_its_reasoning_back_and_stores_nothing(chat, model, choice):
    model.will([call("search", pattern="ensure_tool_policy")], "In permissions.py.")
    status, out, err = chat("where is it?", "--model", choice)
    assert (status, out, err.count("\n")) == (0, "In permissions.py.\n", 1)
    assert model.site.paths == ["/v1/responses"] * 2 and model.requests[-1]["store"] is False
    reasoning, _, result = model.requests[-1]["input"][-3:]
    assert reasoning["encrypted_content"] == "sealed-thoughts" and "app.py" in result["output"]


def test_a_tool_line_shows_the_arguments_as_sent_on_one_line_and_without_secrets(chat, model):
    key = model.variables["OPENAI_API_KEY"]
    calls = [call("read", file_path="app.py", limit=1, symbol=None), call("search", pattern=f"\x9b{'x' * 95} {key}")]
    model.will(calls, "Done.")
    read, search = sorted(chat("go")[2].splitlines())
    assert read.startswith('[tool call read(file_path="app.py", limit=1) → ') and "from permissions" in read
    assert search.startswith('[tool call search(pattern="\\xc2\\x9bxxx') and "sk-" not in search


@pytest.mark.parametrize("first", ["scripted", "gpt-5.6", "anthropic:scripted"])
def test_continue_resumes_with_any_model_and_with_the_skill(chat, model, first):
    model.will(["Looking.", call("read", path="app.py"), call("ls")], "One.", "Two.", "Three.", "Other.")
    chat("first", "--skill", "review", "--model", first)
    chat("second", "--continue", "--model", first)
    assert "sealed-thoughts" not in str(model.requests[-1]) and "fc_" not in str(model.requests[-1])
    status, out, err = chat("third", "-c")
    assert (status, out) == (0, "Three.\n") and "Continuing after 2 turns. The last question: second" in err
    assert model.said_by("user") == ["first", "second", "third"]
    assert model.said_by("assistant") == ["Looking.", "One.", "Two."]
    assert "from permissions" in model.said_by("tool")[0] and model.tools_offered() == ["search", "read"]
    chat("other")
    assert model.said_by("user") == ["other"]


def test_the_saved_conversation_is_the_owners_and_holds_nothing_from_a_login(chat, model, root, site, other_site):
    config_file().write_text(f'[profiles.default.credentials."{site.origin}".cookies]\nsession = "k3y-of-mine"')
    site.routes["/signed"] = redirect(model.site.url("/file?signature=only-for-me"))  # No rule allows that host.
    with_password = other_site.url("/b").replace("//", "//me:s3same-open@")
    urls = [site.url("/note.html"), site.url("/signed"), other_site.url("/a"), with_password]
    model.will([call("fetch", url=url) for url in urls], "Read.")
    chat(f"use k3y-of-mine at {with_password}", "--allow", site.rule, "--allow", other_site.rule)
    file = ConversationFiles(Toolkit(root)).numbered(1)
    private = ["kettle", "only-for-me", "k3y-of-mine", "s3same-open"]
    assert all(each in str(model.requests[-1]) for each in private)
    assert [each for each in private if each in file.read_text("utf-8")] == [] and "shelf" in file.read_text("utf-8")
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


async def test_a_resumed_conversation_asks_again(root, model, site):
    answers = ["a", "n"]

    async def ask(_question):
        return answers.pop(0)

    model.will(*[[call("web_fetch", url=site.url("/note.html"))], "Done."] * 2)
    async with conversing(root, ask) as conversation:
        await conversation.ask("first")
        conversation.save()
    async with conversing(root, ask) as conversation:
        await conversation.resume(1)
        await conversation.ask("second")
    assert ["Fetch cancelled" in reply for reply in model.said_by("tool")] == [False, True]


def test_only_a_new_turn_or_its_own_reset_replaces_the_saved_conversation(chat, model, root):
    model.will("One.")
    chat("first")
    chat(lines=["/help", "/reset"])
    assert "no conversation about" in chat("-c", "--root", str(root / ".nearfar"))[2]
    assert chat("-c", lines=["/reset"])[0] == 0
    status, _, err = chat("-c", "second")
    assert status == 2 and "no conversation about" in err and len(model.requests) == 1


def test_the_last_twenty_conversations_are_kept_and_any_can_be_resumed(chat, model):
    model.will(*["Done."] * 23)
    for number in range(22):
        chat(f"question {number}")
    listed = chat("--list")[1].splitlines()
    assert len(listed) == 20 and listed[0].endswith("1 turn  question 21") and listed[-1].endswith("question 2")
    assert "numbers are 1 to 20" in chat("--resume", "21", "more")[2]
    chat("--resume", "3", "more")
    assert model.said_by("user") == ["question 19", "more"]
    assert chat("--list")[1].splitlines()[0].endswith("2 turns  question 19")


def test_a_conversation_saved_without_a_version_opens_whole_and_a_newer_one_is_named(chat, model, root):
    saved = (Path(__file__).parents[1] / "released/conversation.json").read_text("utf-8")
    folder = ConversationFiles(Toolkit(root)).folder
    folder.mkdir(parents=True)
    (file := folder / f"{hashlib.sha256(bytes(root)).hexdigest()[:32]}.json").write_text(saved, "utf-8")
    model.will("Yes.")
    assert chat("-c", "sure?")[:2] == (0, "Yes.\n")
    assert model.said_by("user") == ["where is the kiln?", "sure?"] and model.said_by("assistant")[-1] == "In the shed."
    assert model.said_by("tool") == ["1\tThe kiln is in the shed."] and model.tools_offered() == ["search", "read"]
    assert json.loads(file.read_text("utf-8"))["version"] == 1
    file.write_text('{"version": 2}')
    assert "newer nearfar" in chat("-c", "sure?")[2]


@pytest.mark.parametrize("change", ["rule", "rule file", "secret"])
def test_continue_applies_the_present_rules_and_redaction(chat, model, root, monkeypatch, change):
    (root / "my notes").mkdir()
    (root / "my notes/a.txt").write_text("policy plum-anvil-harbour")
    model.will([call("read", path="my notes/a.txt"), call("search", pattern="policy")], "One.", "Two.")
    chat("first")
    assert str(model.said_by("tool")).count("plum-anvil") == 2
    if change == "rule file":
        (root / "my notes/.nearfar.toml").write_text('deny = ["read(*.txt)"]')
    elif change == "secret":
        monkeypatch.setenv("APP_SECRET", "plum-anvil-harbour")
    chat("-c", "second", *(["--deny", "read(my notes/**)"] if change == "rule" else []))
    assert "plum-anvil" not in str(model.requests[-1]) and "ensure_tool_policy" in model.said_by("tool")[1]


@pytest.mark.parametrize("path", ["lib:own/a.txt", "own/a.txt"])
def test_continue_obeys_a_rule_file_in_a_further_root_and_for_a_file_that_is_gone(chat, model, root, write, path):
    top = write({"lib/own/a.txt": "plum-anvil", "project/own/a.txt": "plum-anvil"})
    roots = ["--root", str(root), "--root", f"lib={top / 'lib'}"]
    model.will([call("read", path=path)], "One.", "Two.")
    chat("first", *roots)
    write({f"{name}/own/.nearfar.toml": 'deny = ["read(*.txt)"]' for name in ("lib", "project")})
    (root / "own/a.txt").unlink()
    chat("-c", "second", *roots)
    assert "plum-anvil" in str(model.requests[1]) and "plum-anvil" not in str(model.requests[-1])


def test_continue_leaves_out_a_page_that_is_now_denied_and_fetches_nothing(chat, model, site):
    model.will([call("web_fetch", url=site.url("/note.html"))], "One.", "Two.", "Three.")
    chat("first", "--allow", site.rule)
    chat("-c", "second")
    assert "kettle" in model.said_by("tool")[0]
    assert "had to be replaced" in chat("-c", "third", "--deny", site.rule)[2]
    assert "kettle" not in str(model.requests[-1]) and len(site.requests) == 1


def test_resuming_under_a_stricter_rule_keeps_the_conversation_as_it_was_saved(chat, model, site):
    model.will([call("web_fetch", url=site.url("/note.html"))], "One.", "Two.", "Three.")
    chat("first", "--allow", site.rule)
    chat("-c", "second", "--deny", site.rule)
    assert "kettle" not in str(model.requests[-1])
    chat("--resume", "2", "third")
    assert "kettle" in str(model.requests[-1]) and len(site.requests) == 1


def test_a_damaged_or_unwritable_file_is_named(chat, model, root):
    model.will("One.", "Two.")
    chat("first")
    (file := ConversationFiles(Toolkit(root)).numbered(1)).write_text('{"messages": [')
    status, _, err = chat("-c", "second")
    assert status == 2 and "it is damaged" in err
    file.unlink()
    file.parent.rmdir()
    file.parent.touch()
    status, out, err = chat("second")
    assert (status, out) == (0, "Two.\n") and "was not saved" in err


def test_a_local_server_needs_no_key_and_its_model_may_have_a_colon(chat, model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    model.will("Hello.")
    assert chat("hi", "--model", "qwen3:8b")[:2] == (0, "Hello.\n")
    assert model.requests[0]["model"] == "qwen3:8b"


@pytest.mark.parametrize(
    ("variables", "choice", "advice"),
    [
        ({"OPENAI_MODEL": ""}, None, "Set OPENAI_MODEL"),
        ({"OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}, None, "Set OPENAI_API_KEY"),
        ({"ANTHROPIC_API_KEY": " "}, "anthropic:claude", "Set ANTHROPIC_API_KEY"),
        ({"OPENAI_BASE_URL": "localhost:8080"}, None, "OPENAI_BASE_URL must be a URL"),
        ({"OPENAI_BASE_URL": "http://localhost:port/v1"}, None, "OPENAI_BASE_URL must be a URL"),
        ({"OPENAI_API_KEY": "“key”"}, None, "OPENAI_API_KEY must be"),
        ({}, "ollama:", "No model is chosen"),
    ],
)
def test_a_missing_setting_says_what_to_set(chat, monkeypatch, variables, choice, advice):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    status, _, err = chat(*(["--model", choice] if choice else []))
    assert status == 2 and advice in err


def test_a_missing_extra_says_how_to_install_it(chat, monkeypatch):
    monkeypatch.delitem(sys.modules, "nearfar.chat.models")
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    status, _, err = chat("hi")
    assert status == 2 and 'pip install ".[chat]"' in err


def test_without_a_terminal_a_call_that_needs_asking_is_refused(chat, model, site):
    model.will([call("web_fetch", url=site.url("/note.html"))], "I may not.", "Yes to what?")
    status, _, err = chat(lines=["read the note", "y"])
    assert status == 0 and f"--allow '{site.rule}'" in err
    assert "nobody to ask" in model.said_by("tool")[0] and site.connections == 0


def test_failed_calls_go_back_to_the_model(chat, model):
    model.will([call("serch", pattern="x"), ("read", '{"path": '), call("read", path="ap.py")], "Sorry.")
    assert chat("go")[0] == 0
    unknown, malformed, missing = model.said_by("tool")
    assert unknown.startswith("Error: Unknown tool") and "not valid JSON" in malformed
    assert "Did you mean app.py?" in missing


def test_independent_calls_run_at_the_same_time(chat, model, site):
    both_here = threading.Barrier(2, timeout=20)
    site.routes["*"] = lambda _: Reply(f"Arrived {both_here.wait()}", "text/plain")
    model.will([call("web_fetch", url=site.url("/a")), call("web_fetch", url=site.url("/b"))], "Done.")
    chat("go", "--allow", site.rule)
    assert ["Arrived" in reply for reply in model.said_by("tool")] == [True, True]


@pytest.mark.parametrize("rounds", [MAX_ROUNDS, MAX_ROUNDS + 1])
def test_a_turn_stops_after_thirty_rounds_and_the_conversation_goes_on(chat, model, rounds):
    model.will(*[[call("read", path="app.py")]] * rounds, "Done.", "Again.")
    status, _, err = chat(lines=["go", "and now?"])
    assert ("Stopped after 30 rounds" in err) == (status == 2) == (rounds > MAX_ROUNDS)
    assert len(model.said_by("tool")) == MAX_ROUNDS and model.said_by("user") == ["go", "and now?"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (failure(500, "On fire"), "HTTP 500: On fire. Try again."),
        (failure(401, "Bad key sk-scripted-0123456789"), "Bad key [REDACTED]. Check OPENAI_API_KEY."),
        (failure(404, "No such model"), "Check the model's name, scripted"),
        (Reply("<html>A proxy's page</html>"), "failed"),
        (stream([chunk({"content": "Half"}), b"data: {not JSON\n\n"]), "failed"),
        ("", "empty answer"),
    ],
)
def test_a_provider_error_keeps_the_conversation(chat, model, step, message):
    model.will("One.", [call("ls")], step, "Three.")
    status, out, err = chat(lines=["first", "second", "third"])
    assert (status, out) == (2, "One.\nThree.\n") and message in err
    roles = [each["role"] for each in model.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "user", "assistant", "tool", "assistant", "user"]


def test_a_server_that_is_not_running_is_named(chat, monkeypatch):
    with serve() as stopped:
        monkeypatch.setenv("OPENAI_BASE_URL", stopped.url("/v1").replace("//", "//me:pass@"))
    status, _, err = chat("hi")
    assert status == 2 and f"connection to {stopped.url('/v1')}" in err and "pass@" not in err


@pytest.mark.parametrize("full", CONTEXT_FULL)
def test_a_full_context_drops_old_tool_results_and_goes_on(chat, model, write, full):
    write({"project/old.txt": "old " * 200, "project/new.txt": "new " * 100})
    model.will([call("read", path="old.txt")], "One.", [call("read", path="new.txt")], full, "Two.")
    status, out, err = chat(lines=["first", "second"])
    assert (status, out) == (0, "One.\nTwo.\n") and "oldest tool results were dropped" in err
    old, new = model.said_by("tool")
    assert "dropped" in old and "new new" in new and model.said_by("user") == ["first", "second"]


def test_a_question_too_long_for_the_context_costs_nothing_else(chat, model, write):
    write({"project/old.txt": "old " * 200})
    model.will([call("read", path="old.txt")], "One.", *CONTEXT_FULL, "Three.", "Four.")
    _, out, err = chat(lines=["first", "far too long", "third", "/trim", "fourth"])
    assert "/trim" in err and "Forgot the oldest turn." in out
    assert model.said_by("user", -2) == ["first", "third"] and "old old" in model.said_by("tool", -2)[0]
    assert model.said_by("user") == ["third", "fourth"]


@pytest.mark.parametrize("ending", ["length", None])
def test_an_answer_that_was_cut_short_says_so_and_cannot_steer_the_terminal(chat, model, ending):
    model.will(stream([chunk({"content": "Half \x1b[2J"}), chunk({}, ending)]))
    _, out, err = chat("hi")
    assert out == "Half \\x1b[2J\n" and "cut short" in err


def test_commands(chat, model, own_skills):
    model.will([call("ls")], "One.", "Two.")
    lines = ["/help", "/use review", "/skills", "/tools", "first", "/unuse", "/reset", "/api/users?", "/hlep", "/exit"]
    _, out, err = chat(lines=[*lines, "never sent"])
    assert "/use NAME" in out and "review (active)  Review code." in out and "\nread  " in out and "\nls  " not in out
    assert model.tools_offered(0) == ["search", "read"] and "Look for bugs." in model.said_by("system", 0)[0]
    assert "not available" in model.said_by("tool", 1)[0]
    assert "ls" in model.tools_offered() and "Look for bugs." not in model.said_by("system")[0]
    assert model.said_by("user") == ["/api/users?"] and "Did you mean /help?" in err


def test_a_skill_with_none_of_our_tools_gives_its_text_and_a_notice(chat, model, write):
    write({"project/.agents/skills/ship/SKILL.md": "---\nallowed-tools: Bash(git:*) Edit\n---\nShip it."})
    model.will("Hello.")
    status, _, err = chat("hi", "--skill", "ship")
    assert status == 0 and "leaves no tools" in err
    assert model.tools_offered() == [] and "Ship it." in model.said_by("system")[0]


def test_agents_md_joins_the_instructions_without_secrets(chat, model, root):
    (root / "AGENTS.md").write_text("Use tabs.\r\nThe key is sk-scripted-0123456789", "utf-16", newline="")
    model.will("Hello.")
    chat("hi", "--skill", "review")
    assert "Use tabs.\nThe key is [REDACTED]" in model.said_by("system")[0]
    assert model.tools_offered() == ["search", "read"]


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
@pytest.mark.parametrize(("target", "is_read"), [("app.py", True), (".env", False), ("../outside.md", False)])
def test_agents_md_is_a_link_only_to_what_may_be_read(chat, model, root, target, is_read):
    (root / "AGENTS.md").symlink_to(target)
    model.will("Hello.")
    _, _, err = chat("hi")
    assert ((root / target).read_text().strip() in model.said_by("system")[0]) == is_read
    assert ("AGENTS.md is left out" in err) != is_read


async def test_questions_come_one_at_a_time_and_always_lasts_for_one_host_until_reset(root, model, site, other_site):
    answers, asked = ["a", "", "no"], []

    async def ask(question):
        asked.append(question)
        count = len(asked)
        await asyncio.sleep(0.01)
        assert len(asked) == count
        return answers.pop(0)

    note = call("web_fetch", url=site.url("/note.html"))
    model.will([note, note, call("web_fetch", url=other_site.url())], "One.", [note], "Two.", [note], "Three.")
    async with conversing(root, ask) as conversation:
        await conversation.ask("first")
        await conversation.ask("second")
        assert ["kettle" in reply for reply in model.said_by("tool")] == [True, True, False, True]
        assert (conversation.input_tokens, conversation.output_tokens) == (400, 28)
        conversation.reset()
        await conversation.ask("third")
    assert "Fetch cancelled" in model.said_by("tool")[0] and other_site.connections == 0
    assert len(asked) == 3 and "Confirm fetch? [y/N]" in asked[0]


async def test_a_cancelled_turn_keeps_finished_results_and_answers_every_call(root, model, site):
    async def ask(_question):
        turn.cancel()
        await asyncio.Future()

    model.will([call("read", path="app.py")], [call("web_fetch", url=site.url())], "Two.")
    async with conversing(root, ask) as conversation:
        await asyncio.wait([turn := asyncio.create_task(conversation.ask("first"))])
        await conversation.ask("second")
    finished, cancelled = model.said_by("tool")
    assert turn.cancelled() and "import" in finished and "cancelled" in cancelled


@pytest.mark.parametrize("choice", ["scripted", "anthropic:scripted", "openai-responses:scripted"])
def test_an_image_is_sent_to_the_model_but_not_saved(chat, model, write, choice):
    write({"project/a.png": picture()})
    model.will([call("read", path="a.png")], "Black.", "Still black.")
    assert chat("what colour?", "--model", choice)[:2] == (0, "Black.\n")
    assert b64encode(picture()).decode() in str(model.requests[-1])
    assert chat("--continue", "and now?", "--model", choice)[0] == 0
    assert "64x48 pixels" in str(model.requests[-1]) and "iVBOR" not in str(model.requests[-1])


@pytest.mark.parametrize(
    "refusal", [failure(400, "Invalid content type."), failure(500, "image input is not supported")]
)
def test_a_model_that_cannot_see_goes_on_without_the_image(chat, model, write, refusal):
    write({"project/a.png": picture()})
    model.will([call("read", path="a.png")], refusal, "I cannot see it.")
    status, out, err = chat("what colour?")
    assert (status, out) == (0, "I cannot see it.\n") and "images, so they were left out" in err
    assert "iVBOR" not in str(model.requests[-1]) and "64x48 pixels" in model.said_by("tool")[0]


def test_only_the_latest_images_are_sent_again(chat, model, write):
    write({"project/a.png": picture()})
    model.will(*[[call("read", path="a.png")]] * (MAX_REPLIES_WITH_IMAGES + 3), "Done.")
    assert chat("look")[0] == 0 and str(model.requests[-1]).count("iVBOR") == MAX_REPLIES_WITH_IMAGES + 1
