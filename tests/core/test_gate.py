"""The gate on its own: it opens no connection, so any address can be put to it."""

import pytest
from calling import Answering

from nearfar import ConfigError, ToolError, Toolkit
from nearfar.permissions.gate import Gate
from nearfar.permissions.policy import Caller, Policy
from nearfar.permissions.rules import RuleParser
from nearfar.text.urls import parse_url


def gate(approve=None, **rules):
    parsed = [rule for action, texts in rules.items() for rule in RuleParser({"web_fetch": "url"}).parse(action, texts)]
    return Gate(Policy(parsed), Caller("web_fetch", frozenset(["web_fetch"])), "ask", approve)


async def verdict(url, **rules):
    no = Answering(False)
    try:
        await gate(no, **rules).admit_url(parse_url(url))
    except ToolError:
        return "ask" if no.requests else "deny"
    return "allow"


@pytest.mark.parametrize(
    ("url", "rules", "expected"),
    [
        ("https://example.com/", {}, "ask"),
        ("https://example.com/", {"allow": ["fetch"]}, "allow"),
        ("https://Docs.Example.com.:8443/", {"allow": ["web_fetch(*.example.com)"]}, "allow"),
        ("https://example.com/", {"allow": ["web_fetch(*.example.com)"]}, "ask"),
        ("https://badexample.com/", {"allow": ["web_fetch(*.example.com)", "web_fetch(example.com)"]}, "ask"),
        ("https://example.com.evil.test/", {"allow": ["web_fetch(example.com)"]}, "ask"),
        ("https://example.com@evil.test/", {"allow": ["web_fetch(example.com)"]}, "ask"),
        ("https://evil.test\\@example.com/", {"allow": ["web_fetch(example.com)"]}, "ask"),
        ("https://xn--bcher-kva.example/", {"deny": ["web_fetch(Bücher.example)"]}, "deny"),
        ("https://example.com/", {"allow": ["web_fetch(example.com)"], "ask": ["web_fetch"]}, "ask"),
        ("https://example.com/", {"ask": ["web_fetch(example.com)"], "deny": ["web_fetch"]}, "deny"),
        ("http://127.0.0.1:8934/", {"allow": ["web_fetch", "web_fetch(*)"]}, "ask"),
        ("http://127.0.0.1:8934/", {"allow": ["web_fetch(127.0.0.1:8934)"]}, "allow"),
        ("http://127.0.0.1:8935/", {"allow": ["web_fetch(127.0.0.1:8934)"]}, "ask"),
        ("http://localhost:8934/", {"allow": ["web_fetch", "web_fetch(127.0.0.1:8934)"]}, "ask"),
        ("http://0x7f.1/", {"deny": ["web_fetch(127.0.0.1)"]}, "deny"),
        ("http://[::ffff:127.0.0.1]/", {"deny": ["web_fetch(127.0.0.1)"]}, "deny"),
        ("http://[0::1]:81/", {"allow": ["web_fetch([::1]:81)"]}, "allow"),
    ],
)
async def test_deny_beats_ask_beats_allow(url, rules, expected):
    assert await verdict(url, **rules) == expected


async def test_the_question_and_the_two_refusals():
    url, no = parse_url("https://example.com/a?b=c"), Answering(False)
    with pytest.raises(ToolError, match=r"^Fetch cancelled"):
        await gate(no).admit_url(url)
    assert no.requests[0].question == "About to fetch:\nhttps://example.com/a?b=c\nConfirm fetch?"
    with pytest.raises(ToolError, match=r"--allow 'web_fetch\(example.com\)'"):
        await gate().admit_url(url)


async def test_a_yes_to_a_public_looking_name_does_not_cover_a_private_address_behind_it():
    yes, url = Answering(True), parse_url("https://example.com/")
    call = gate(yes)
    await call.admit_url(url)
    assert not call.permits_subrequest(url, "127.0.0.1")
    await call.admit_address(url, "127.0.0.1")
    await call.admit_address(url, "127.0.0.1")
    assert [(request.private, "private" in request.question) for request in yes.requests] == [
        (False, False),
        (True, True),
    ]


async def test_a_redirect_is_asked_about_only_when_the_host_changes():
    yes, first = Answering(True), parse_url("http://example.com/")
    call = gate(yes)
    await call.admit_url(first)
    for target in ("https://example.com/a", "https://example.org/b"):
        await call.admit_url(parse_url(target), redirected_from=first)
    assert [request.subject for request in yes.requests] == ["http://example.com/", "https://example.org/b"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("web_fecth", "Did you mean web_fetch?"),
        ("web_fetch(example.com", "TOOL(SUBJECT)"),
        ("web_fetch(https://example.com/)", "no scheme or path"),
        ("web_fetch(exa*.com)", "*.example.com"),
        ("read()", "empty"),
        ("read(../x)", "inside the root"),
        ("read(secrets\\keys)", "written with /"),
        ("web_search(x)", "takes no subject"),
    ],
)
def test_a_misspelled_rule_is_an_error_at_start_up(rule, message):
    with pytest.raises(ConfigError) as caught:
        Toolkit(deny=[rule])
    assert message in str(caught.value)


async def test_host_rules_bind_whichever_tool_fetches():
    rules = {"deny": ["web_fetch(bad.example)"], "allow": ["web_search", "web_fetch(good.example)"]}
    subjects = {"web_fetch": "url", "web_search": "none"}
    policy = Policy(rule for action, texts in rules.items() for rule in RuleParser(subjects).parse(action, texts))
    searching = Gate(policy, Caller("web_search"), "allow", no := Answering(False))
    await searching.admit_url(parse_url("https://good.example/"))
    with pytest.raises(ToolError, match=r"denied by the rule web_fetch\(bad.example\)"):
        await searching.admit_url(parse_url("https://bad.example/"))
    with pytest.raises(ToolError, match="declined"):
        await searching.admit_url(parse_url("https://other.example/"))
    assert [(each.tool, each.rule) for each in no.requests] == [("web_search", "web_fetch(other.example)")]
    with pytest.raises(ToolError, match="web_fetch is not available"):
        await Gate(policy, Caller("web_search"), "allow", None, offered=()).admit_url(
            parse_url("https://good.example/")
        )
