"""No file tool shows anything from outside the root, or from a path that the rules bar."""

import pytest
from calling import Answering, call, places
from systems import CAN_LINK, IS_WINDOWS

from nearfar import ConfigError, Toolkit

DENY = {"deny": ["read(secrets/**)"]}


@pytest.fixture
def root(write):
    hidden = ["app-old/x.py", "outside.py", "app/secrets/vault.py", "app/.env", "app/sub/id_rsa", "app/.git/config"]
    base = write(dict.fromkeys(hidden, "needle = 'hunter2'\n") | {"app/a.py": "needle = 1\n", "app/sub/b": ""})
    links = {"up": "..", "out.py": "../outside.py", "in.py": "secrets/vault.py", "loop": "loop"}
    for link, target in links.items() if CAN_LINK else ():
        (base / "app" / link).symlink_to(target)
    return base / "app"


@pytest.mark.parametrize("tool", ["read", "search", "glob", "ls", "find_code"])
async def test_every_way_out_is_refused(root, tool):
    extra = {"search": {"pattern": "needle"}, "glob": {"pattern": "*"}, "find_code": {"query": "needle"}}.get(tool, {})
    for path in (
        *("..", "../outside.py", "../app-old", f"{root}-old/x.py", "sub/../../outside.py", "../absent"),
        *("/", r"..\outside.py", r"\x2e\x2e/outside.py"),
        *(("up", "up/outside.py", "out.py", "loop/../out.py", "absent/../out.py") if CAN_LINK else ()),
    ):
        result = await call(root, tool, path=path, rules=DENY, **extra)
        assert result.text.startswith("Error:")
        assert "outside the root" in result.text, path
    for path in (
        *("secrets", "secrets/vault.py", "SECRETS/absent", "sub/../.env", ".git/config", r"secrets\vault.py"),
        *(("in.py", "up/app/.env") if CAN_LINK else ()),
        # Windows drops a name's last dots and spaces, and `::$DATA` is a file's own content.
        *((".env.", ".env ", ".env::$DATA", "secrets./vault.py", r"sub\ID_RSA") if IS_WINDOWS else ()),
    ):
        assert "is denied" in (await call(root, tool, path=path, rules=DENY, **extra)).text, path


async def test_nothing_leaks_through_a_wide_call_or_a_count(root):
    async with Toolkit(root, **DENY) as toolkit:
        results = [
            await toolkit.call(tool, arguments)
            for tool, arguments in (
                ("search", {"pattern": "needle", "include_ignored": True}),
                ("search", {"pattern": "needle", "include_ignored": True, "output": "count"}),
                ("glob", {"pattern": "*", "include_ignored": True}),
                ("ls", {"include_ignored": True}),
                ("ls", {}),
                ("find_code", {"query": "needle"}),
                ("read", {"path": "vaul.py"}),
            )
        ]
    for result in results:
        assert not any(word in str(result) for word in ("hunter2", "secrets", "vault", ".env", "id_rsa", "out.py"))
    assert [result.data["total"] for result in results[:5]] == [1, 1, 2, 2 + CAN_LINK, 2 + CAN_LINK]
    assert "not shown" not in results[4].text


async def test_a_denied_file_does_not_change_the_reply_to_a_search_that_finds_nothing(root):
    replies = [(await call(root, "search", pattern=text, rules=DENY)).text for text in ("hunter2", "hunter3")]
    assert replies[0].replace("hunter2", "hunter3") == replies[1]


async def test_an_absolute_path_inside_the_root_works(root):
    assert (await call(root, "read", path=str(root / "a.py"))).data["path"] == "a.py"


@pytest.mark.parametrize(
    "name", [".env", ".ENV", "a/.env.local", "prod.env", ".envrc", "tls/server.key", "ca.PEM", ".ssh/id_ed25519"]
)
async def test_a_secret_file_is_denied_until_a_rule_names_it(write, name):
    root = write({name: "x"})
    refusal = await call(root, "read", path=name, rules={"allow": ["read", "read(**)", "read(*)"]})
    assert f"--allow 'read(/{name})'" in refusal.text
    assert (await call(root, "read", path=name, rules={"allow": [f"read({name})"]})).ok
    found = await call(root, "search", pattern="x", include_ignored=True, rules={"allow": [f"read({name})"]})
    assert places(found) == [f"{name}:1"]


@pytest.mark.parametrize("name", [".env.example", ".env.local.sample", "id_rsa.pub", ".gitignore", "environment.py"])
async def test_lookalikes_of_secret_files_are_readable(write, name):
    assert (await call(write({name: "x"}), "read", path=name)).ok


async def test_a_path_under_an_ask_rule_is_left_out_unless_named_and_approved(write):
    root = write({"private/a": "x", "b": "x"})
    yes, no = Answering(True), Answering(False)
    rules = {"ask": ["read(private/**)"], "approve": yes}
    assert places(await call(root, "search", pattern="x", rules=rules)) == ["b:1"]
    assert not yes.requests
    assert places(await call(root, "search", pattern="x", path="private", rules=rules)) == ["private/a:1"]
    assert [(request.tool, request.subject) for request in yes.requests] == [("search", "private")]
    assert "cancelled" in (await call(root, "read", path="private/a", rules={**rules, "approve": no})).text


async def test_a_rule_for_search_binds_only_the_tools_that_search(write):
    root, rules = write({"vendor/a": "x"}), {"deny": ["search(vendor)"]}
    assert places(await call(root, "search", pattern="x", rules=rules)) == []
    assert not (await call(root, "find_code", query="x", rules=rules)).found
    assert (await call(root, "read", path="vendor/a", rules=rules)).ok
    assert (await call(root, "glob", pattern="a", rules=rules)).data["paths"] == ["vendor/a"]


async def test_an_ignore_file_that_links_to_a_secret_is_not_quoted(write):
    root = write({".env": "PASSWORD=hunter{2\n", "sub/a": "x"})
    (root / "sub/.ignore").symlink_to("../.env")
    text = (await call(root, "search", pattern="x")).text
    assert "sub/.ignore: line 1 is not a valid pattern" in text
    assert "hunter" not in text


@pytest.mark.parametrize("subject", ["{root}/secrets/**", "{root}", '"secrets/**"', "secrets, keys", "!public"])
def test_a_deny_rule_that_would_cover_nothing_is_an_error(root, subject):
    with pytest.raises(ConfigError, match="Bad deny rule"):
        Toolkit(root, deny=[f"read({subject.format(root=root)})"])
    Toolkit(root, deny=["read(/secrets)", "read({secrets,keys}/**)", r"read(a\,b)"])


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no flag that refuses to follow a link.")
@pytest.mark.parametrize("arguments", [{}, {"symbol": "needle"}, {"query": "needle"}], ids=str)
async def test_a_link_that_replaces_a_file_after_its_check_is_not_followed(root, arguments):
    async def swap(_):
        (root / "a.py").unlink()
        (root / "a.py").symlink_to("../outside.py")
        return True

    result = await call(root, "read", path="a.py", rules={"ask": ["read(a.py)"], "approve": swap}, **arguments)
    assert "Cannot read a.py" in result.text and "hunter2" not in result.text
