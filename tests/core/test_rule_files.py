"""A `.nearfar.toml` protects its folder from any root, and the default profile's restrictions hold in every profile."""

import pytest
from calling import Answering, places
from repositories import Repo, needs_git

from nearfar import Toolkit
from nearfar.config import config_file

SHOP = {
    "shop/.nearfar.toml": 'deny = ["read(customers/**)", "search(*.log)"]\nask = ["read(/drafts/**)"]\n',
    **{f"shop/{name}": "note\n" for name in ("customers/eu/a.txt", "drafts/a.txt", "src/a.log", "src/drafts/a.txt")},
    "other/customers/a.txt": "note\n",
}


async def reply(root, tool, *, options=None, **arguments):
    async with Toolkit.from_config(root, **options or {}) as toolkit:
        return await toolkit.call(tool, arguments)


@pytest.mark.parametrize(
    ("root", "hits"),
    [
        (".", ["other/customers/a.txt:1", "shop/src/drafts/a.txt:1"]),
        ("shop", ["src/drafts/a.txt:1"]),
        ("shop/src", ["drafts/a.txt:1"]),
    ],
)
async def test_the_same_files_are_barred_from_above_and_below(write, root, hits):
    assert places(await reply(write(SHOP) / root, "search", pattern="note")) == hits


@pytest.mark.parametrize(
    ("root", "path", "where"),
    [
        (".", "shop/customers/eu/a.txt", "shop/"),
        ("shop/customers", "eu/a.txt", "../"),
        ("shop/customers/eu", "a.txt", "../../"),
    ],
)
async def test_a_refusal_names_the_file_with_the_rule(write, root, path, where):
    refused = await reply(write(SHOP) / root, "read", path=path, options={"allow": ["read"]})
    assert f"denied by the rule read(customers/**) in {where}.nearfar.toml" in refused.text


async def test_they_hold_in_a_further_root_and_an_ask_rule_asks(write):
    top, yes = write(SHOP), Answering(True)
    for folder, path in (("shop/customers", "x:eu/a.txt"), (".", "x:shop/customers/eu/a.txt")):
        assert "denied" in (await reply(top / "other", "read", path=path, options={"roots": {"x": top / folder}})).text
    found = await reply(top, "search", pattern="note", path="shop/drafts", options={"approve": yes})
    assert places(found) == ["shop/drafts/a.txt:1"] and len(yes.requests) == 1


async def test_a_folder_whose_rules_cannot_be_read_is_denied(write, caplog):
    root = write(SHOP | {"shop/.nearfar.toml": "deny = ["})
    assert places(await reply(root, "search", pattern="note")) == ["other/customers/a.txt:1"]
    assert "not valid TOML" in caplog.text and "Its folder is denied" in caplog.text


@needs_git
async def test_they_hold_in_history_and_revisions(tmp_path):
    Repo(tmp_path).commit("Add", SHOP)
    for tool, arguments in (("history", {"revision": "HEAD"}), ("search", {"pattern": "note", "path": "rev:HEAD"})):
        text = (await reply(tmp_path, tool, **arguments)).text
        assert "other/customers/a.txt" in text and "shop/customers/eu" not in text


@needs_git
@pytest.mark.parametrize("rule", ["read(.git/**)", "history"])
@pytest.mark.parametrize(("root", "path"), [(".", "shop/src/a.py"), ("shop/src", "a.py")])
async def test_a_rule_against_the_past_holds_from_above_and_below(tmp_path, rule, root, path):
    Repo(tmp_path / "shop").commit("Add", {".nearfar.toml": f'deny = ["{rule}"]', "src/a.py": ""})
    assert "denied by" in (await reply(tmp_path / root, "history", path=path)).text
    assert "denied by" in (await reply(tmp_path / root, "read", path=f"rev:HEAD:{path}")).text


@needs_git
async def test_a_file_that_a_nested_rule_denies_is_not_cached_and_comes_back_with_the_rule_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("NEARFAR_CACHE_DIR", str(tmp_path / "cache"))
    Repo(root := tmp_path / "repo").commit("Add", SHOP)
    assert len(places(await reply(root, "search", pattern="note", path="rev:HEAD"))) == 2
    assert not list((tmp_path / "cache").rglob("eu/a.txt"))
    (root / "shop/.nearfar.toml").unlink()
    assert len(places(await reply(root, "search", pattern="note", path="rev:HEAD"))) == 5


async def test_the_default_profile_restricts_every_other_and_permits_nothing(write):
    default = 'deny = ["read(shop/**)"]\nask = ["glob"]\nallow = ["read(.env)"]'
    config_file().write_text(f'[profiles.default]\n{default}\n[profiles.work]\nallow = ["read(shop/**)"]\n')
    root, options = write(SHOP | {".env": "A=1"}), {"profile": "work"}
    for tool, arguments in (
        ("read", {"path": "shop/src/a.log"}),
        ("read", {"path": ".env"}),
        ("glob", {"pattern": "*"}),
    ):
        assert not (await reply(root, tool, options=options, **arguments)).ok
    assert (await reply(root, "read", path=".env")).ok


@pytest.mark.parametrize(
    ("path", "is_read"),
    [
        (".azure/pipelines.yml", True),
        (".azure/templates/secrets.yml", True),
        (".aws/task-definition.json", True),
        (".aws/credentials", False),
        (".aws/config", False),
        (".aws/accessKeys.csv", False),
        (".aws/credentials-prod", False),
        (".azure/config", False),
        (".aws/sso/cache/1.json", False),
        (".azure/msal_token_cache.json", False),
        (".azure/accessTokens.json", False),
        (".azure/service_principal_entries.json", False),
        (".azure/dev/.env", False),
    ],
)
async def test_only_the_credentials_of_a_cloud_folder_are_denied(write, path, is_read):
    assert (await reply(write({path: "a"}), "read", path=path)).ok is is_read
