"""`nearfar doctor`: what it shows, what it hides, and that one problem does not hide the rest."""

import json
import os
from importlib import metadata
from pathlib import Path

import pytest

from nearfar.cli import main

CONFIG = """
[profiles.work]
allow = ["web_fetch(*.python.org)"]
timeout = 5
tavily_api_key = "abc"
searxng_url = "http://me:pass-in-url@127.0.0.1:9/search?key=key-in-query"

[profiles.work.credentials."https://wiki.example.com"]
headers = { Authorization = "Bearer header-secret" }
"""


@pytest.fixture
def doctor(root, own_skills, capsys, monkeypatch):
    for name in ("socket.getaddrinfo", "socket.create_connection"):
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("It used the network."))

    def run(*arguments, config=""):
        Path(os.environ["NEARFAR_CONFIG"]).write_text(config)
        return main(["doctor", "--root", str(root), *arguments]), capsys.readouterr().out

    return run


def test_it_shows_what_is_in_force(doctor, root, monkeypatch):
    (root / ".nearfar.toml").write_text('deny = ["read(secrets/**)"]')
    monkeypatch.setenv("BRAVE_API_KEY", "brave-secret")
    status, out = doctor("--profile", "work", "--ask", "ls", "--json", config=CONFIG)
    report = json.loads(out)
    assert (status, report["problems"], report["config_file"]) == (0, [], os.environ["NEARFAR_CONFIG"])
    assert report["rules"] == ["deny read(secrets/**)", "ask ls", "allow web_fetch(*.python.org)"]
    assert report["search_backends"] == ["brave", "searxng", "tavily", "duckduckgo"]
    assert report["changed_settings"]["timeout"] == 5 and report["skills"] == ["review"]
    assert "(ripgrep 1" in report["ripgrep"] and report["index"].startswith("Searches scan, because")
    assert report["extras"]["chat"].startswith("installed")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_secrets_are_hidden(doctor, monkeypatch, form):
    monkeypatch.setenv("BRAVE_API_KEY", "brave-secret")
    _, out = doctor("--profile", "work", *form, config=CONFIG)
    assert "wiki.example.com" in out and "127.0.0.1:9/search" in out and "brave_api_key" in out
    assert not [secret for secret in ("brave-secret", '"abc', " abc", "-in-", "header-secret") if secret in out]


def test_the_proxy_in_force_is_shown_without_its_login(doctor, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "me:pw1@a.test:1")
    _, out = doctor("--json")
    assert json.loads(out)["proxies"] == ["https: http://(hidden)@a.test:1, from HTTPS_PROXY"] and "pw1" not in out
    _, out = doctor(config='[profiles.default]\nproxy_url = "me:pw2@b.test:2"\nno_proxy = ["localhost"]')
    assert "https: http://(hidden)@b.test:2, from proxy_url" in out and "not for: localhost" in out
    assert "pw2" not in out and "a.test" not in out


def test_a_broken_config_is_reported_with_the_rest(doctor):
    status, out = doctor(config="[profiles.default]\ntimeuot = 5")
    assert status == 2 and "Did you mean timeout?" in out and "(ripgrep 1" in out


def test_each_thing_that_is_missing_is_named(doctor, root, monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", not_installed)
    monkeypatch.setattr(os, "access", lambda *_, **__: False)
    (root / ".nearfar/skills/review/SKILL.md").write_text("No front matter.")
    status, out = doctor(config='[profiles.default]\nsearch_backends = ["brave"]')
    assert status == 2
    for message in ("(rg) was not found", "brave_api_key is not set", "must start with front", '".[chat]"'):
        assert message in out
