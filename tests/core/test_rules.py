"""A rule that is accepted protects what its writer meant, and a suggested one allows exactly one path."""

import json
import os
import random
import shlex
import unicodedata

import pytest
from calling import call, places, run_command

from nearfar import ConfigError, Settings, Toolkit
from nearfar.settings import own_folder


async def readable(root, paths, **rules):
    """Which of the paths can be read. Listing and searching must agree."""
    async with Toolkit(root, **rules) as toolkit:
        read = [path for path in paths if (await toolkit.call("read", {"path": path})).ok]
        listed = (await toolkit.call("glob", {"pattern": "**", "include_ignored": True})).data["paths"]
    assert [path for path in paths if path in listed] == read
    return read


@pytest.mark.parametrize("action", ["deny", "ask"])
@pytest.mark.parametrize(
    ("subject", "barred"),
    [
        ("{secrets, keys}/**", ["secrets/a", "keys/a"]),
        ("{ secrets ,keys }", ["secrets/a", "keys/a"]),
        ("{keys}/**", ["keys/a", "{keys}/a"]),
        ("{a,b}/**", ["a/a", "b/a", "{a,b}/a"]),
        ("keys\\*", ["keys/a"]),
        ("keys\\**\\*.txt", ["keys/deep/a.txt"]),
        ("keys/**.txt", ["keys/a.txt", "keys/deep/a.txt"]),
        ("^keys/", ["keys/a"]),
        ("a/**|b/**", ["a/a", "b/a"]),
        ("a/** | b/**", ["a/a", "b/a"]),
        ("(a|b)/**", ["a/a", "b/a"]),
        ("{a|b}/**", ["a/a", "b/a"]),
        ("a/**; b/**", ["a/a", "b/a"]),
        ("a/** b/**", ["a/a", "b/a"]),
        ("keys) read(b", ["keys/a", "b/a"]),
        ("a/** or b/**", ["a/a", "b/a"]),
        ("{secrets keys}/**", ["secrets/a", "keys/a"]),
        ("{my docs,keys}/**", ["my docs/a", "keys/a"]),
        ("docs/.*", ["docs/.a"]),
        ("^keys/.*", ["keys/a"]),
        ("^keys/.*$", ["keys/a"]),
        ("keys:*", ["keys/a"]),
        ("* copy.txt", ["a copy.txt"]),
        ("my *.txt", ["my a.txt"]),
        ("*.db *.sqlite", ["x.db", "y.sqlite"]),
        ("my docs/**", ["my docs/a"]),
        ("app/[id]/**", ["app/[id]/a", "app/i/a"]),
        ("app/[user-id]/[[...slug]]/*.ts", ["app/[user-id]/[[...slug]]/a.ts"]),
        ("caf\u00e9/**", ["cafe\u0301/a"]),
        ("cafe\u0301/**", ["caf\u00e9/a"]),
    ],
)
async def test_a_restriction_covers_each_reading(write, action, subject, barred):
    others = ["docs/a", "app/other/a", "open.txt"]
    root = write(dict.fromkeys(barred + others, "x"))
    assert await readable(root, barred + others, **{action: [f"read({subject})"]}) == others


@pytest.mark.parametrize(
    "subject",
    ["{link}/secrets/**", "{upper}/SECRETS", "{upper_link}/secrets", "{parent}/*/secrets", "{parent}/**/secrets",
     "alias/**", "$PROJECT/secrets", "/{parent}/real/secrets/**", "file://{link}/secrets"],
)  # fmt: skip
async def test_a_restriction_is_followed_through_links_and_absolute_paths(write, monkeypatch, subject):
    real = write({"real/secrets/a": "x", "real/b": "x"}) / "real"
    (link := real.with_name("link")).symlink_to(real)
    (real / "alias").symlink_to("secrets")
    monkeypatch.setenv("PROJECT", str(real))
    names = {"link": link, "upper": str(real).upper(), "upper_link": str(link).upper(), "parent": real.parent}
    assert await readable(link, ["secrets/a", "b"], deny=[f"read({subject.format(**names)})"]) == ["b"]


async def test_an_anchored_rule_is_not_taken_for_a_folder_above_the_root(write):
    root = write({"a": "x"})
    assert await readable(root, ["a"], deny=[f"read(/{root.parts[1]})", f"read(/{root.parts[1]}/**)"]) == ["a"]


async def test_an_allow_rule_has_one_reading(write):
    paths = ["a/.env", "b/.env", "[a]/.env"]
    root = write(dict.fromkeys(paths, "x"))
    assert await readable(root, paths, allow=["read({a, b}/.env)", "read([a]/.env)"]) == ["a/.env"]


@pytest.mark.parametrize("seed", range(5))
async def test_the_suggested_rule_allows_that_path_and_no_other(write, seed):
    chance = random.Random(seed)
    odd = "[]{},()' !é" + ("*?\\" if os.name != "nt" else "")
    folders = {"".join(chance.choices("ab" + odd, k=3)) + "z" for _ in range(6)}
    paths = [".env", "a/.env", "b/.env", "[ab]/.env", "{a,b}/.env", *(f"{folder}/.env" for folder in sorted(folders))]
    root = write(dict.fromkeys(paths, "x"))
    for path in paths:
        flag, rule = shlex.split((await call(root, "read", path=path)).text.partition(" it with ")[2][:-1])
        toolkit = Toolkit(root, allow=[rule])
        assert (flag, list(filter(toolkit.may_read, paths))) == ("--allow", [path])


STORES = [".netrc", "_netrc", ".git-credentials", ".pypirc", ".pgpass", ".aws/credentials", "home/.ssh/config",
          ".kube/config", ".docker/config.json", "infra/terraform.tfstate", "terraform.tfstate.backup"]  # fmt: skip
BACKUPS = [".env~", "prod.env.bak", "server.key.orig", "a.pem.2024-01-31", "#.netrc#", ".id_rsa.swp", ".NETRC.OLD~",
           ".kube/config.bak", ".aws.old/credentials", "prod.env copy", "tls.key.1"]  # fmt: skip
ORDINARY = [".npmrc", ".kube/notes", "main.tf", "a.py.bak", "key.py", "a.keys.ts", "env.bak", ".env.example", "ssh/a"]


async def test_credential_stores_and_backups_are_denied_until_named(write):
    root = write(dict.fromkeys(paths := STORES + BACKUPS + ORDINARY, "x"))
    assert await readable(root, paths, allow=["read(**)", "read(*.bak)"]) == ORDINARY
    for path in STORES + BACKUPS:
        assert Toolkit(root, allow=[f"read({path})"]).may_read(path), path


async def test_naming_a_store_does_not_unlock_the_keys_in_it(write):
    root = write(dict.fromkeys(paths := [".ssh/config", ".ssh/id_rsa", ".kube/config"], "x"))
    assert await readable(root, paths, allow=["read(.ssh/**)", "read(.kube/**)"]) == [".ssh/config", ".kube/config"]
    assert Toolkit(root, allow=["read(.ssh/id_rsa)"]).may_read(".ssh/id_rsa")


async def test_nearfars_own_files_are_denied_but_not_a_projects(write, monkeypatch):
    own = ["own.toml", "store/web/page", "settings/skills/a/SKILL.md"]
    root = write(dict.fromkeys(paths := [*own, ".nearfar.toml", ".nearfar/skills/b/SKILL.md"], ""))
    monkeypatch.setenv("NEARFAR_CONFIG", str(root / "own.toml"))
    monkeypatch.setattr(
        "nearfar.config.own_folder", lambda kind: root / "settings" if kind == "config" else own_folder(kind)
    )
    settings = Settings(cache_dir=root / "store")
    assert await readable(root, paths, settings=settings, allow=["read(**)"]) == paths[3:]
    assert await readable(root, own, settings=settings, allow=["read(/own.toml)", "read(store/**)"]) == own[:2]


async def test_a_backup_of_nearfars_own_files_is_denied_until_named(write, monkeypatch):
    backups = ["own.toml~", "own.toml.bak", ".own.toml.swp", "store.old/web/page"]
    root = write(dict.fromkeys(paths := ["own.toml", *backups, "own.toml.md", "a/own.toml~"], ""))
    monkeypatch.setenv("NEARFAR_CONFIG", str(root / "own.toml"))
    settings = Settings(cache_dir=root / "store")
    assert await readable(root, paths, settings=settings, allow=["read(**)"]) == paths[-2:]
    assert await readable(root, backups, settings=settings, allow=["read(/own.toml~)"]) == ["own.toml~"]


def test_a_home_folder_as_root_is_warned_of_when_files_are_read(write):
    home = write({"project/a": "x"})
    environment = {**os.environ, "HOME": str(home), "USERPROFILE": str(home)}
    assert "is a home folder" in run_command("ls", cwd=home, env=environment).stderr
    assert "is a home folder" in run_command("doctor", cwd=home, env=environment).stdout
    assert "whole file system" in run_command("ls", "--root", home.anchor, env=environment).stderr
    assert not run_command("ls", cwd=home / "project", env=environment).stderr


@pytest.mark.parametrize("content", ["hunter2 = 1", "hunter2", 'deny = ["hunter2"]', "[profiles]\nhunter2 = 1"])
def test_no_error_quotes_a_linked_project_file(write, content):
    base = write({"outside": content, "root/a": "x"})
    (base / "root/.nearfar.toml").symlink_to("../outside")
    with pytest.raises(ConfigError, match="is a link") as caught:
        Toolkit.from_config(base / "root")
    assert "hunter2" not in str(caught.value)


async def test_a_linked_project_file_applies(write):
    base = write({"outside": 'deny = ["read({a,hunter2})"]', "root/a": "x"})
    (base / "root/.nearfar.toml").symlink_to("../outside")
    refusal = (await Toolkit.from_config(base / "root").call("read", {"path": "a"})).text
    assert "is denied" in refusal and "hunter2" not in refusal


def test_the_doctor_names_idle_rules_and_unset_credentials(write, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "config.toml"
    config.write_text('[profiles.default.credentials."https://a.example"]\nheaders = {Authorization = "$UNSET_LOGIN"}')
    root = write({".gitignore": "secrets", "secrets/a": "x"})
    rules = ["--deny", "read(secrets/**)", "--deny", "read(secrtes/**)", "--allow", "web_fetch(a.example)"]
    run = run_command("doctor", "--json", *rules, cwd=root, env={**os.environ, "NEARFAR_CONFIG": str(config)})
    report = json.loads(run.stdout)
    assert report["warnings"] == ["The deny rule read(secrtes/**) matches nothing in the root."]
    assert run.returncode == 2 and "UNSET_LOGIN, which is not set" in report["problems"][0]


async def test_a_pattern_too_intricate_to_match_quickly_is_refused(write):
    heavy = "{a,b}" * 8 + "*a" * 4900
    root = write({"a": "x", ".nearfar.toml": f'deny = ["read({heavy})"]'})
    for pattern in (heavy, "{a,b}" * 8 + "*a" * 30, "[" * 5000):
        result = await call(root, "glob", pattern=pattern)
        assert "more than" in result.text and len(result.text) < 500
    with pytest.raises(ConfigError, match="with its braces expanded, it has more than"):
        Toolkit.from_config(root)
    write({".nearfar.toml": f"deny = {json.dumps([f'read(folder{number}/**)' for number in range(500)])}"})
    assert not Toolkit.from_config(root).may_read("folder499/a")
    write({".nearfar.toml": f"deny = {json.dumps([f'read(f{number})' for number in range(50_000)])}"})
    with pytest.raises(ConfigError, match="too many"):
        Toolkit.from_config(root)


async def test_an_empty_listing_reads_the_same_whether_or_not_a_denied_file_matched(write):
    replies = [(await call(write(files), "glob", pattern="*.key")).text for files in ({"a": ""}, {"a.key": ""})]
    assert replies[0] == replies[1] and "denied paths are never listed" in replies[0]


async def test_decomposed_names_are_still_found(write):
    name = unicodedata.normalize("NFD", "é")
    assert places(await call(write({name: "x"}), "search", pattern="x", rules={"deny": ["read(e)"]})) == [f"{name}:1"]
