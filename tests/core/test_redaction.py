"""Secrets are hidden, ordinary words are not, and a reply says when it hides one."""

import pytest
from calling import call
from loopback import Reply, serve

from nearfar import Credentials, Settings, Toolkit

NOTICE = "stands for a secret value"
CODE = 'darken(theme="dark", Authorization=name, postgres="2022-11-28", hunter22=True) # application/json en-US test'


async def test_ordinary_values_do_not_rewrite_code(write, monkeypatch):
    variables = {
        "API_KEY_HEADER": "Authorization",
        "SORT_KEY": "name",
        "LOCAL_API_KEY": "test",
        "USE_TOKEN": "True",
        "DB_PASSWORD": "hunter2",
        "DATABASE_URL": "postgres://postgres:postgres@db/main",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    headers = {"Accept": "application/json", "X-Api-Version": "2022-11-28", "Cookie": "lang=en-US"}
    login = Credentials("https://a.example", headers, {"theme": "dark"})
    result = await call(write({"a": f"{CODE} [REDACTED]"}), "read", path="a", settings={"credentials": [login]})
    assert result.text == f"1\t{CODE} [REDACTED]"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DB_PASSWORD", "hunter2", "hunter2"),
        ("DB_PASSWORD", "hunter", "hunter"),
        ("MAPS_KEY", "sesame", "sesame"),
        ("CACHE_KEY", "9f86d081884c7d65", "9f86d081884c7d65"),
        ("PGPASSWORD", "correcthorse", "correcthorse"),
        ("my_token", "plain lower case words", "plain lower case words"),
        ("SECRET_KEY_BASE", "9f86d081884c7d65", "9f86d081884c7d65"),
        ("AWS_ACCESS_KEY_ID", "AKIAIOSFODNN7EXAMPLE", "AKIAIOSFODNN7EXAMPLE"),
        ("DATABASE_URL", "postgres://app:p%40ssword@db/main", "p@ssword"),
        ("BROKER", "amqp://guest:guest@queue", "guest:guest@"),
    ],
)
async def test_a_secret_variable_is_hidden_and_the_reply_says_so(write, monkeypatch, name, value, secret):
    monkeypatch.setenv(name, value)
    result = await call(write({"a": f"is {secret}."}), "read", path="a")
    assert result.data["content"] == "is [REDACTED]." and NOTICE in result.text


@pytest.mark.parametrize(
    ("headers", "cookies", "secret"),
    [
        ({"Authorization": "Token plainword"}, {}, "plainword"),
        ({"X-Api-Key": "plainword"}, {}, "plainword"),
        ({"X-Custom": "a81bC92dE03fG44h"}, {}, "a81bC92dE03fG44h"),
        ({}, {"sessionid": "opensesame"}, "opensesame"),
    ],
)
def test_a_configured_login_is_hidden(tmp_path, headers, cookies, secret):
    settings = Settings(credentials=[Credentials("https://a.example", headers, cookies)])
    assert Toolkit(tmp_path, settings=settings).redact(f"({secret})") == "([REDACTED])"


async def test_only_the_part_of_a_cached_page_that_hides_something_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "tok_0123456789")
    with serve({"/": Reply("# One\n\ntok_0123456789\n\n# Two\n\nPlain.", "text/markdown")}) as site:
        async with Toolkit(tmp_path, allow=[site.rule]) as toolkit:
            replies = [await toolkit.call("web_fetch", {"url": site.url(f"/#{name}")}) for name in ("two", "one")]
    assert [NOTICE in reply.text for reply in replies] == [False, True]


async def test_an_npmrc_is_readable_without_its_tokens(write):
    lines = [
        "registry=https://me:open-sesame@npm.example/",
        "//npm.example/:_authToken=npm_abcDEF123456",
        '_password = "c2VzYW1l"',
        "//other.example/:_authToken=${NPM_TOKEN}",
    ]
    root = write({"web/.npmrc": "\r\n".join(lines), "a.py": "_password = lookup()"})
    (root / "link").symlink_to("web/.npmrc")
    results = [
        await call(root, "read", path="web/.npmrc"),
        await call(root, "read", path="link", offset=2, column=30),
        await call(root, "search", pattern="example", context=1, include_ignored=True),
        await call(root, "find_code", query="authToken", path="web/.npmrc"),
    ]
    assert not any(part in str(results) for part in ("sesame", "123456", "c2VzYW1l"))
    assert all(NOTICE in each.text for each in results if "[REDACTED]" in each.text)
    assert "_authToken=[REDACTED]" in results[0].text and "${NPM_TOKEN}" in results[0].text
    assert (await call(root, "read", path="a.py")).text == "1\t_password = lookup()"


@pytest.mark.parametrize("value", ["Bearer ${UNSET_LOGIN}", "token $UNSET_LOGIN", "Basic  ${SET_LOGIN}"])
def test_the_scheme_of_a_login_is_no_secret_even_if_its_variable_is_unset(tmp_path, monkeypatch, value):
    monkeypatch.setenv("SET_LOGIN", "sesame")
    settings = Settings(credentials=[Credentials("https://a.example", {"Authorization": value})])
    shown = Toolkit(tmp_path, settings=settings).redact("Bearer token Basic (sesame)")
    assert shown == f"Bearer token Basic ({'[REDACTED]' if 'Basic' in value else 'sesame'})"
