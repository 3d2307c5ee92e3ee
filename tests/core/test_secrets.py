"""A secret is taken out where its text enters, so that nothing shows, stores or matches any part of it."""

import json
import random
import string
from itertools import count

import pytest
from calling import call, places
from loopback import Reply, redirect, serve
from made_up import key_block, key_lines, noise, shows_any
from random_trees import IndexLog, add_least_filler
from repositories import Repo, needs_git
from samples import notebook

from nearfar import Credentials, Settings, Toolkit
from nearfar.text.urls import parse_url

KEY, KNOWN = key_lines(), noise(32, 1)
SHAPED = {
    "key": ("notes.txt", key_block(KEY), KEY),
    "indented key": ("a.yaml", "key: |\n  " + key_block(KEY).replace("\n", "\n  "), KEY),
    "key in strings": ("a.py", "".join(f'"{line}\\n"\n' for line in key_block(KEY).splitlines()), KEY),
    "service account": ("a.json", json.dumps({"private_key": key_block(KEY, "PRIVATE KEY")}, indent=1), KEY),
    "key in commands": ("a.sh", "".join(f'echo "{line}" >> key\n' for line in key_block(KEY).splitlines()), KEY),
    "key with code between": (
        "a.java",
        "".join(f'b.add("{line}");\nb.add(NL);\n' for line in key_block(KEY).splitlines()),
        KEY,
    ),
    "coloured": ("a.log", f"\x1b[32mghp_{noise(36)}\x1b[0m\n", [noise(36)]),
    "URL with signs": ("a.json", f'"smtp:\\/\\/me@a.test:{noise(18)}%d3.+{{@${{HOST}}"\n', [noise(18)]),
    "token as user": ("a.txt", f"https://{noise(40)}:x-oauth-basic@forge.internal/\n", [noise(40)]),
    "GitHub": ("a.yaml", f"auth: ghp_{noise(36)}\n", [noise(36)]),
    "Anthropic": ("a.py", f"client = Client('sk-ant-api03-{noise(90)}')\n", [noise(90)]),
    "AWS": ("a.ini", f"aws_secret_access_key = {noise(40)}\n", [noise(40)]),
    "URL": ("a.py", f'DB = "postgres://shop:{noise(18)}@orders.internal/shop"\n', [noise(18)]),
    "npm": (".npmrc", f"//registry.test/:_auth={noise(12)}\n", [noise(12)]),
    "known": ("a.txt", f"deploy with {KNOWN} on Fridays\n", [KNOWN]),
}


@pytest.fixture(autouse=True)
def known_secret(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", KNOWN)


@needs_git
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "text", "secrets"), SHAPED.values(), ids=SHAPED)
async def test_no_tool_shows_or_stores_one_and_lines_keep_their_numbers(tmp_path, name, text, secrets, encoding):
    repo, cache = Repo(tmp_path / "repo"), tmp_path / "cache"
    text = f"# café kiln\n{text}\nlast_line = 1\n"
    repo.commit(f"Add the kiln {KNOWN}", {name: text.replace("\n", "\r\n").encode(encoding)})
    calls = [
        ("read", {"path": name}),
        ("read", {"path": name, "offset": min(9, text.count("\n") - 2), "limit": 2}),
        ("read", {"path": f"rev:HEAD:{name}"}),
        ("search", {"pattern": ".", "regex": True, "limit": 500}),
        ("search", {"pattern": "kiln", "context": 50}),
        ("find_code", {"query": "kiln key auth client"}),
        ("history", {"revision": "HEAD"}),
        ("history", {"path": name}),
    ]
    async with Toolkit(repo.folder, settings=Settings(cache_dir=cache)) as toolkit:
        results = [await toolkit.call(*each) for each in calls]
    assert all(result.found for result in results) and not shows_any(str(results), [*secrets, KNOWN])
    for result in (results[0], results[2]):
        assert f"\n{text.count(chr(10))}\tlast_line = 1" in result.text and "Do not write [REDACTED]" in result.text
    stored = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file()).replace(b"\0", b"")
    assert stored and not shows_any(stored.decode("latin-1").lower(), [each.lower() for each in secrets])


def guesses(secret):
    """Pairs of calls that differ only in whether they are right about the secret."""
    right, wrong = secret[2:9], noise(7, "wrong")
    for guess in (right, wrong):
        yield [
            {"pattern": guess},
            {"pattern": guess, "output": "count"},
            {"pattern": [guess, "REDACTED"], "output": "files"},
            {"pattern": f"{guess.replace('+', '.')}|^last", "regex": True},
            {"pattern": f"(?s)kiln.*{guess.replace('+', '.')}", "regex": True, "multiline": True},
        ]


@pytest.mark.parametrize("path", [True, False])
@pytest.mark.parametrize(("name", "text", "secrets"), SHAPED.values(), ids=SHAPED)
async def test_a_right_guess_finds_what_a_wrong_one_does(write, name, text, secrets, path):
    root = write({name: f"kiln\n{text}\nlast\n", **{f"more/{number}.txt": "last\n" for number in range(60)}})
    common = {"path": name} if path else {"include_ignored": True}
    async with Toolkit(root) as toolkit:
        for right, wrong in zip(*guesses(secrets[0]), strict=True):
            assert (await toolkit.call("search", right | common)).data == (
                await toolkit.call("search", wrong | common)
            ).data
        assert (await toolkit.call("search", {"pattern": "[REDACTED]"} | common)).found


@pytest.mark.parametrize("index", [False, True])
async def test_two_trees_that_differ_only_in_their_secrets_give_the_same_replies(tmp_path, index, monkeypatch):
    choose, replies = random.Random(5), []
    patterns = ["".join(choose.choices(string.ascii_letters, k=choose.randint(1, 2))) for _ in range(25)]
    searches = [{"pattern": each, "output": choose.choice(["lines", "count"]), "glob": "*.cfg"} for each in patterns]
    regexes = [r"token=.{10}$", r"token=\w", r"^.{64}$", r"token=\S*\d", "token=ghp_", r"DACTED\] end"]
    searches += [{"pattern": each, "regex": True, "glob": "*.cfg"} for each in regexes]
    for seed in (1, 2):
        (root := tmp_path / str(seed)).mkdir()
        add_least_filler(root, monkeypatch)
        (root / "a.cfg").write_text(f"token=ghp_{noise(36 + seed, seed)}\n{key_block(key_lines(seed))}")
        with IndexLog() as log:
            async with Toolkit(root, settings=Settings(index=index)) as toolkit:
                await (log.until_ready(toolkit) if index else toolkit.call("ls"))
                (root / "b.cfg").write_text(f"{'x' * 500} token=npm_{noise(36, seed)} end\n")
                replies.append([await toolkit.call("search", each) for each in searches])
    assert replies[0] == replies[1] and places(replies[0][-6]) == ["a.cfg:1"] and places(replies[0][-1]) == ["b.cfg:1"]


@needs_git
async def test_history_finds_no_text_inside_a_secret_and_its_pages_stay_full(tmp_path):
    repo = Repo(tmp_path)
    real = [repo.commit(f"Real {number}", {f"{number}.txt": f"{KNOWN[:6]}\n"}) for number in range(2)]
    for number in range(4):
        repo.commit("Secret", {f"s{number}.txt": f"{KNOWN}\n"})
    assert not (await call(tmp_path, "history", pattern=KNOWN[:10])).found
    found = await call(tmp_path, "history", pattern=KNOWN[:6], limit=2)
    assert [each["id"] for each in found.data["commits"]] == real[::-1] and not found.data["next_offset"]


@needs_git
@pytest.mark.parametrize("frame", ["{}", 'echo "{}" >> key'])
@pytest.mark.parametrize("changed", [0, 12, -1])
async def test_a_hunk_in_the_middle_of_a_key_shows_none_of_it(tmp_path, changed, frame):
    repo, after = Repo(tmp_path), list(KEY)
    after[changed] = key_lines(7)[changed]
    repo.commit("Add", {"a.txt": key_block(map(frame.format, KEY))})
    repo.commit("Change", {"a.txt": key_block(map(frame.format, after))})
    for arguments in ({"revision": "HEAD"}, {"path": "a.txt:14-15"}, {"path": f"a.txt:{len(KEY) + 1}"}):
        result = await call(tmp_path, "history", **arguments)
        assert f"+{frame.format('[REDACTED]')}" in result.text and not shows_any(result.text, [*KEY, *after])


@needs_git
async def test_a_diff_of_hashes_comes_exact(tmp_path):
    repo, text = Repo(tmp_path), "".join(f"lib{number}.js sha384-{line}\n" for number, line in enumerate(KEY))
    repo.commit("Add", {"a.txt": text})
    repo.commit("Change", {"a.txt": text.replace("lib12", "other")})
    assert "REDACTED" not in (await call(tmp_path, "history", revision="HEAD")).text


@pytest.mark.parametrize("piece", ['"-----BEGIN PRIVATE KEY-----","-----END PRIVATE KEY-----",', "\\", "://a:b", "<"])
async def test_a_long_line_of_lookalikes_is_read_within_the_deadline(write, piece):
    root = write({"a.txt": "-----BEGIN PRIVATE KEY----- @" + piece * (2_000_000 // len(piece))})
    assert (await call(root, "read", path="a.txt")).ok


async def test_an_index_made_before_a_secret_was_known_does_not_find_it(write, tmp_path_factory, monkeypatch):
    root, settings = write({"a.txt": "use plum-anvil-harbour-seven\n"}), {"cache_dir": tmp_path_factory.mktemp("cache")}
    assert (await call(root, "find_code", settings=settings, query="anvil")).found
    monkeypatch.setenv("SECRET_KEY_BASE", "plum-anvil-harbour-seven")
    assert not (await call(root, "find_code", settings=settings, query="anvil")).found


@pytest.mark.parametrize("secret", ["Tr0ub4*dor[3]x*9Qz|7", "a<b>&c_d_e`f` 9Qz#xyz"])
async def test_escapes_cuts_and_headings_let_none_of_it_through(write, monkeypatch, secret):
    monkeypatch.setenv("DB_PASSWORD", secret)
    escaped = secret.replace("&", "&amp;").replace("<", "&lt;")
    output = {"output_type": "stream", "text": f"{'x' * 735} {secret}\n{'y' * 3000}"}
    pages = {
        "a.html": f"<title>{'t' * 100} {escaped}</title><h1>{'h' * 70} {escaped}</h1>"
        f"<table><tr><th>A<th>B<tr><td>kiln<td>{escaped}",
        "a.md": f"# kiln {secret}\n\n{secret}\n",
        "a.ipynb": notebook(("kiln()", output)),
    }
    types = {"a.html": "text/html", "a.md": "text/markdown", "a.ipynb": "application/json"}
    root = write(pages)
    with serve({f"/{name}": Reply(pages[name], types[name]) for name in pages}) as site:
        async with Toolkit(root, allow=[site.rule], settings=Settings(cache_dir=root / "cache")) as toolkit:
            for name in pages:
                for view in ({}, {"outline": True}, {"query": "kiln"}):
                    fetched = await toolkit.call("web_fetch", {"url": site.url(f"/{name}"), **view})
                    assert fetched.ok and "9qz" not in str(fetched).lower() and secret[:5] not in str(fetched)
                assert "[REDACTED]" in (await toolkit.call("read", {"path": name, "query": "kiln redacted"})).text
    assert not any(b"9Qz" in file.read_bytes() for file in (root / "cache").rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "line",
    [
        "def login(user, password): return check(password)",
        "url = f'postgres://{user}:{password}@{host}/db'",
        "see https://user:password@example.com/ or https://me:${TOKEN}@forge.test/",
        "token = 'ghp_' + rest; other = 'ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'",
        "if line.startswith('-----BEGIN RSA PRIVATE KEY-----'):\n"
        "    some_function_with_a_very_long_name_indeed_is_called()",
        f"digest = '{noise(64, letters='0123456789abcdef')}'",
        "HEAD = '-----BEGIN PRIVATE KEY-----'\n" + key_block(KEY, "CERTIFICATE"),
        "docker://node:18-alpine@sha256:abc https://corp.internal:8443?email=bob@corp.internal",
    ],
    ids=count(),  # pytest puts a test's name in the environment, where a URL's password is a secret.
)
async def test_lookalikes_come_exact(write, monkeypatch, line):
    monkeypatch.setenv("DB_PASSWORD", "password")
    assert (await call(write({"a.py": line}), "read", path="a.py")).data["content"] == line.rstrip("\n")


async def test_a_secret_that_is_a_word_stays_where_it_is_a_name(write, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "sunshine")
    root = write(
        {
            "a.py": "def sunshine(): login('sunshine')\nA = '''\nit is sunshine.\n'''\nsunshine()\n",
            "a.txt": "it is sunshine\n",
        }
    )
    lines = (await call(root, "read", path="a.py")).data["content"].split("\n")
    assert lines[::2] == ["def sunshine(): login('[REDACTED]')", "it is [REDACTED].", "sunshine()"]
    assert "it is [REDACTED]" in (await call(root, "read", path="a.txt")).text


async def test_a_passphrase_in_a_configured_header_is_a_secret(write):
    settings = {"credentials": [Credentials("https://a.test", headers={"X-Door": "plum-anvil-harbour"})]}
    result = await call(write({"a.txt": "say plum-anvil-harbour\n"}), "read", settings=settings, path="a.txt")
    assert result.data["content"] == "say [REDACTED]"


async def test_a_known_secret_is_not_sent_but_to_its_own_server(tmp_path):
    with serve({"*": "<p>Hello.</p>", "/go": redirect(f"/?key={KNOWN}")}) as site, serve({"*": "<p>Hi.</p>"}) as other:
        site.routes["/away"] = redirect(other.url(f"/?key={KNOWN}"))
        own = [Credentials(site.origin, headers={"X-Api-Key": noise(20)})]
        settings = Settings(credentials=own, searxng_url=other.url("/"), search_backends=["searxng"])
        async with Toolkit(tmp_path, allow=[site.rule, other.rule], settings=settings) as toolkit:
            spelled = "".join(f"%{byte:02x}" for byte in KNOWN.encode())
            refused = [
                *(("web_fetch", {"url": other.url(path)}) for path in (f"/{KNOWN}", f"/?a={spelled}", f"/{noise(20)}")),
                ("web_fetch", {"url": other.url("/").replace("//", f"//me:{KNOWN}@")}),
                ("web_fetch", {"url": site.url("/away")}),
                ("ls", {"path": other.url(f"/o/{KNOWN}.git")}),
                ("web_search", {"query": f"error 401 {KNOWN}"}),
                ("web_search", {"query": "error", "site": f"{KNOWN.lower()}.test"}),
            ]
            for each in refused:
                assert "holds a secret" in (await toolkit.call(*each)).text, each
            assert not other.requests
            for path in ("/go", f"/?key={noise(20)}"):
                assert (await toolkit.call("web_fetch", {"url": site.url(path)})).ok
    assert Settings().would_leak(parse_url(f"https://{KNOWN}.test/"))


@pytest.mark.parametrize("arguments", [{"symbol": "TOKEN"}, {"outline": True}], ids=str)
async def test_a_definition_is_redacted_before_its_line_is_cut(write, monkeypatch, arguments):
    monkeypatch.setenv("API_TOKEN", KNOWN)
    for padding in range(190, 300, 10):
        root = write({"a.py": f'TOKEN = "{"-" * padding} {KNOWN} {"-" * 100}"\n'})
        result = await call(root, "read", path="a.py", settings={"max_length": 300}, **arguments)
        assert "TOKEN" in result.text and not shows_any(str(result), [KNOWN])
