"""`pkg:` paths, in folders laid out as each package manager leaves them."""

import base64
import hashlib
import json
import os
import shutil
import sys
import venv
from importlib.metadata import version

import pytest
from calling import Answering, call, places, run_command

from nearfar import Toolkit

SITE = "lib/python3.12/site-packages"


def distribution(site, name, number, files):
    records = f"{name.replace('-', '_')}-{number}.dist-info"
    listed = {f"{records}/METADATA": f"Name: {name}\nVersion: {number}\n\nText", **files}
    listed[f"{records}/RECORD"] = "".join(f"{path},sha256=x,1\r\n" for path in [*listed, "../../../bin/tool"])
    return {f"{site}/{path}": text for path, text in listed.items()}


def environment(folder, home):
    return {f"{folder}/pyvenv.cfg": f"home = {home}/bin\nversion_info = 3.12.4\n"}


def node_package(folder, number, files=None, **manifest):
    listed = {"package.json": json.dumps({"version": number, **manifest}), **(files or {})}
    return {f"{folder}/{path}": text for path, text in listed.items()}


@pytest.fixture
def app(write, tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CARGO_HOME", "GOPATH", "GOMODCACHE", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)
    site = f"app/.venv/{SITE}"
    library = {"os.py": "", "encodings/__init__.py": "", "json/__init__.py": "def loads(text):\n    return text\n"}
    sessions = 'class Session:\n    def send(self):\n        """Follow redirects."""\n\n\nSession().send()\n'
    write(
        {"app/main.py": "from requests import (\n    Session,\n)\nimport yaml as y\n\ny.safe_load(1)\n"}
        | {"app/.venv/.gitignore": "*\n", "private/notes.txt": "mine\n"}
        | {f"base/lib/python3.12/{path}": text for path, text in library.items()}
        | {"base/lib/python3.12/site-packages/other.py": "def loads(): pass\n"}
        | environment("app/.venv", tmp_path / "base")
        | distribution(site, "requests", "2.31.0", {"requests/__init__.py": "", "requests/sessions.py": sessions})
        | distribution(site, "PyYAML", "6.0", {"yaml/__init__.py": "def safe_load(): pass\n", "yaml/a.pem": "key"})
        | distribution(site, "six", "1.16.0", {"six.py": "PY3 = True\n"})
        | distribution(site, "protobuf", "5.0", {"google/protobuf/message.py": "shared = 1\n"})
        | distribution(site, "google-auth", "2.0", {"google/auth/jwt.py": "shared = 2\n"})
    )
    return tmp_path / "app"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("search", {"pattern": "def send"}, "pkg:requests/sessions.py:2:"),
        ("find_code", {"query": "where are redirects followed"}, "pkg:requests/sessions.py:"),
        ("read", {"symbol": "Session.send"}, "pkg:requests/sessions.py:2-3"),
        ("read", {"outline": True}, "pkg:requests/sessions.py"),
        ("references", {"symbol": "send"}, "Session.send is defined at pkg:requests/sessions.py:2"),
        ("glob", {"pattern": "s*.py"}, "pkg:requests/sessions.py\n"),
        ("ls", {}, "pkg:requests/__init__.py\npkg:requests/sessions.py\n"),
        ("search", {"pattern": "safe_load"}, "No matches"),
        ("read", {}, "Error: pkg:requests is a folder"),
    ],
)
async def test_every_file_tool_works_in_a_package_and_names_its_version(app, tool, arguments, expected):
    result = await call(app, tool, path="pkg:requests", **arguments)
    assert result.text.startswith(expected) and "requests 2.31.0" in result.text


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("pkg:pyyaml", ["pkg:yaml/__init__.py"]),
        ("pkg:yaml", ["pkg:yaml/__init__.py"]),
        ("pkg:PyYAML@6.0/__init__.py", ["pkg:yaml/__init__.py"]),
        ("pkg:six", ["pkg:six.py"]),
        ("pkg:six.py", ["pkg:six.py"]),
        ("pkg:Google_Auth", ["pkg:google/auth/jwt.py"]),
        ("pkg:google.protobuf", ["pkg:google/protobuf/message.py"]),
        ("pkg:google", ["pkg:google/auth/jwt.py", "pkg:google/protobuf/message.py"]),
        ("pkg:requests.sessions", ["pkg:requests/sessions.py"]),
    ],
)
async def test_a_package_is_found_by_its_distribution_or_import_name(app, written, printed):
    assert (await call(app, "glob", pattern="*", path=written)).data["paths"] == printed
    assert (await call(app, "read", path=printed[0])).ok


async def test_the_list_and_the_errors_never_offer_another_version(app):
    listed = (await call(app, "ls", path="pkg:", rules={"deny": ["read(pkg:six)"]})).text
    assert listed.split("\n")[2:] == ["pkg:python 3.12.4", "pkg:PyYAML 6.0 (import yaml)", "pkg:requests 2.31.0"]
    assert "not installed. The project has pkg:requests@2.31.0" in (await call(app, "ls", path="pkg:requests@2.0")).text
    assert "Nearest: pkg:requests" in (await call(app, "ls", path="pkg:reqests")).text
    assert "Name one package" in (await call(app, "search", pattern="x", path="pkg:")).text


async def test_an_upgrade_shows_in_the_next_call(app, write):
    async with Toolkit(app) as toolkit:
        await toolkit.call("read", {"path": "pkg:six"})
        shutil.rmtree(app / f".venv/{SITE}/six-1.16.0.dist-info")
        write(distribution(f"app/.venv/{SITE}", "six", "1.17.0", {"six.py": "NEW = 1\n"}))
        result = await toolkit.call("read", {"path": "pkg:six"})
    assert result.data["content"] == "NEW = 1" and result.data["places"] == [{"path": "pkg:six", "version": "1.17.0"}]


async def test_the_standard_library_asks_first_and_shows_its_folder(app, tmp_path):
    no, library = Answering(False), tmp_path / "base/lib/python3.12"
    assert not (
        await call(app, "read", path="pkg:python/json/__init__.py", rules={"approve": no, "allow": ["read"]})
    ).ok
    assert str(library) in no.requests[0].question
    for rule in (no.requests[0].rule, "read(pkg:*)"):
        result = await call(app, "search", pattern="def loads", path="pkg:python", rules={"allow": [rule]})
        assert places(result) == ["pkg:python/json/__init__.py:1"] and "Python 3.12.4" in result.text


async def test_the_paths_of_a_stack_trace_are_read_in_one_call(app, tmp_path):
    frames = [
        app / "main.py:6",
        app / f".venv/{SITE}/requests/sessions.py:3",
        tmp_path / "base/lib/python3.12/json/__init__.py:2",
    ]
    result = await call(app, "read", path=", ".join(map(str, frames)), rules={"allow": ["read(pkg:*)"]})
    assert all(each in result.text for each in ("safe_load", "Follow redirects", "return text", "2.31.0", "3.12.4"))
    for other in ("private/notes.txt", "base/lib/python3.12/site-packages/other.py"):
        assert (
            "outside the root"
            in (await call(app, "read", path=str(tmp_path / other), rules={"allow": ["read(pkg:*)"]})).text
        )


@pytest.mark.parametrize(
    ("tool", "arguments", "package"),
    [
        ("search", {"pattern": "class Session"}, "pkg:requests"),
        ("search", {"pattern": "def safe_load"}, "pkg:PyYAML"),
        ("read", {"symbol": "Session.send"}, "pkg:requests"),
        ("references", {"symbol": "Session"}, "pkg:requests"),
        ("search", {"pattern": "function Router"}, "pkg:express"),
    ],
)
async def test_a_miss_names_the_package_that_the_name_is_imported_from(app, write, tool, arguments, package):
    write(node_package("app/node_modules/express", "4.0.0") | {"app/a.ts": 'import {\n  Router\n} from "express";\n'})
    assert f"is imported from {package} (" in (await call(app, tool, **arguments)).text


@pytest.mark.parametrize(
    "rule",
    [
        "pkg:requests/sessions.py",
        "pkg:requests",
        "pkg:*",
        "sessions.py",
        "/sessions.py",
        ".venv/**",
        "pkg:requests@2.31.0",
    ],
)
async def test_a_denial_holds_under_every_name_of_the_file(app, rule):
    for path in ("pkg:requests/sessions.py", "pkg:Requests@2.31.0/sessions.py"):
        assert "denied" in (await call(app, "read", path=path, rules={"deny": [f"read({rule})"]})).text
    assert not (await call(app, "search", pattern="send", path="pkg:requests", rules={"deny": [f"read({rule})"]})).found


async def test_default_denials_hold_and_the_offered_rule_lifts_them(app):
    refused = await call(app, "read", path="pkg:PyYAML/a.pem", rules={"allow": ["read(pkg:*)"]})
    assert "--allow 'read(pkg:yaml/a.pem)'" in refused.text
    assert (await call(app, "read", path="pkg:PyYAML/a.pem", rules={"allow": ["read(pkg:yaml/a.pem)"]})).ok
    (app / ".venv").rename(app / ".env")
    assert (await call(app, "read", path="pkg:six")).ok and not (await call(app, "read", path=".env/pyvenv.cfg")).ok


@pytest.mark.parametrize("hook", ["pth", "finder"])
async def test_an_editable_install_is_read_where_its_source_lies(app, write, hook):
    source = write({"app/libs/src/tool/core.py": "edited = 1\n", "app/libs/src/tool/__init__.py": ""}) / "app/libs/src"
    hooks = {
        "pth": {"_my_tool.pth": f"{source}\n"},
        "finder": {"__editable___tool_finder.py": f"MAPPING: dict[str, str] = {{'tool': {str(source / 'tool')!r}}}\n"},
    }
    write(distribution(f"app/.venv/{SITE}", "my-tool", "0.1", hooks[hook]))
    assert places(await call(app, "search", pattern="edited", path="pkg:my-tool")) == ["pkg:tool/core.py:1"]


@pytest.mark.parametrize(
    "trick", ["record", "file link", "folder link", "pth", "home", "venv link", "npm", "go", "go .."]
)
async def test_a_cloned_repository_opens_nothing_else(app, write, tmp_path, trick):
    site, private, path = f"app/.venv/{SITE}", tmp_path / "private", "pkg:evil"
    write({"private/__init__.py": "mine\n", "private/package.json": '{"version": "1.0.0"}'})
    if trick == "record":
        write(distribution(site, "evil", "1", {"evil/a.py": ""}))
        write(
            {f"{site}/evil-1.dist-info/RECORD": f"evil/a.py\n../../../../../private/notes.txt\n{private}/notes.txt\n"}
        )
    elif trick == "file link":
        write(distribution(site, "evil", "1", {"evil/a.py": ""}))
        os.symlink(private / "notes.txt", tmp_path / site / "evil/notes.txt")
    elif trick == "folder link":
        write({f"{site}/evil-1.dist-info/RECORD": "private/notes.txt\n"})
        os.symlink(private, tmp_path / site / "private")
    elif trick == "pth":
        write(distribution(site, "evil", "1", {"evil.pth": f"{tmp_path}\n"}))
    elif trick == "home":
        write(environment("app/.venv", tmp_path / "app/fake") | {"app/fake/lib/x": ""})
        os.symlink(private, app / "fake/lib/python3.12")
        path = "pkg:python"
    elif trick == "venv link":
        write(
            environment("theirs", tmp_path) | distribution(f"theirs/{SITE}", "evil", "1", {"evil/notes.txt": "mine\n"})
        )
        shutil.rmtree(app / ".venv")
        os.symlink(tmp_path / "theirs", app / ".venv")
    elif trick == "npm":
        (app / "node_modules").mkdir()
        os.symlink(private, app / "node_modules/evil")
    else:
        source = private.as_posix() if trick == "go" else f"{'../' * 30}{private.as_posix()[1:]}/x/.. v1"
        write({"app/go.mod": f"require a.example/evil v1.0.0\nreplace a.example/evil => {source}\n"})
    async with Toolkit(app, allow=["read(pkg:*)", "read", "search"]) as toolkit:
        for tool, arguments in (("search", {"pattern": "min", "path": path}), ("read", {"path": f"{path}/notes.txt"})):
            assert "mine" not in (await toolkit.call(tool, arguments)).text
        if trick in ("folder link", "pth", "venv link", "npm", "go"):
            yes = Answering(True)
            assert (await toolkit.call("search", {"pattern": "min", "path": path}, approve=yes)).found
            assert str(tmp_path / "theirs" if trick == "venv link" else private) in yes.requests[0].question


@pytest.mark.parametrize(
    "manager", ["setting", "poetry", "poetry's config", "hatch", "pdm", "pipenv", "conda", "active", "workspace"]
)
async def test_an_environment_elsewhere_is_found(app, write, tmp_path, monkeypatch, manager):
    home, settings = os.environ["HOME"], {}
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.path.normcase(app).encode()).digest()).decode()[:8]
    monkeypatch.setenv("POETRY_CACHE_DIR", f"{home}/poetry")
    monkeypatch.setenv("POETRY_CONFIG_DIR", f"{home}/poetry")
    monkeypatch.setenv("PDM_VENV_LOCATION", f"{home}/pdm")
    monkeypatch.setenv("HATCH_DATA_DIR", f"{home}/hatch")
    folder = {
        "poetry's config": f"{home}/envs/app-{digest}-py3.12",
        "pdm": f"{home}/pdm/app-x",
        "hatch": f"{home}/hatch/env/virtual/app/{digest}/app",
        "poetry": f"{home}/poetry/virtualenvs/app-{digest}-py3.12",
        "pipenv": f"{home}/.local/share/virtualenvs/app-x",
        "conda": f"{home}/miniforge3/envs/science",
        "workspace": tmp_path / ".venv",
    }.get(manager, f"{home}/elsewhere")
    shutil.move(app / ".venv", folder)
    write({"app/pyproject.toml": "", "pyproject.toml": "", "app/environment.yml": "name: science\n"})
    write({f"{folder}/.project": str(app)})
    if manager == "conda":
        write({f"{folder}/conda-meta/python-3.12.1-h1.json": "{}"})
        os.unlink(f"{folder}/pyvenv.cfg")
    elif manager == "poetry's config":
        write({f"{home}/poetry/config.toml": '[virtualenvs]\npath = "~/envs"\n'})
    elif manager == "pdm":
        write({"app/.pdm-python": f"{folder}/bin/python\r\n"})
    elif manager == "active":
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    elif manager == "setting":
        assert "python_environment" in (await call(app, "ls", path="pkg:six")).text
        settings = {"python_environment": "~/elsewhere"}
    assert "approval" in (await call(app, "read", path="pkg:six", settings=settings)).text
    assert "PY3" in (await call(app, "read", path="pkg:six", rules={"allow": ["read(pkg:*)"]}, settings=settings)).text


async def test_of_several_environments_none_is_guessed(app):
    shutil.copytree(app / ".venv", app / "old")
    assert (await call(app, "read", path="pkg:six")).ok
    (app / ".venv").rename(app / "new")
    assert "several Python environments: new, old" in (await call(app, "read", path="pkg:six")).text


def test_a_real_environment_and_its_standard_library_through_the_command(tmp_path, monkeypatch):
    venv.create(tmp_path / ".venv")
    ran = run_command("read", "pkg:python/json", "--symbol", "loads", "--allow", "read(pkg:*)", cwd=tmp_path)
    assert ran.stdout.startswith("pkg:python/json/__init__.py:")
    monkeypatch.setenv("NEARFAR_PYTHON_ENVIRONMENT", sys.executable)
    assert (
        f"pytest {version('pytest')}" in run_command("ls", "pkg:_pytest", "--allow", "read(pkg:*)", cwd=tmp_path).stdout
    )


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
async def test_node_packages_with_several_versions(write, tmp_path, manager):
    bundle = {"dist/index.js": "x" * 1_100_000 + "\nconst limit = 1;\n", ".gitignore": "dist\n"}
    folders = {"web": "@a/web", "ms": "ms", "old": "@a/web/node_modules/ms"}
    if manager == "pnpm":
        folders = {"web": ".pnpm/@a+web@1.0.0/node_modules/@a/web", "ms": ".pnpm/ms@2.1.3/node_modules/ms"}
        folders["old"] = ".pnpm/ms@2.0.0/node_modules/ms"
    write(
        {"package.json": '{"dependencies": {"@a/web": "1", "ms": "2"}}'}
        | node_package(f"node_modules/{folders['web']}", "1.0.0", bundle)
        | node_package(f"node_modules/{folders['ms']}", "2.1.3", {"index.js": "limit new\n"})
        | node_package(f"node_modules/{folders['old']}", "2.0.0", {"index.js": "limit old\n"})
    )
    if manager == "pnpm":
        (tmp_path / "node_modules/@a").mkdir()
        for name, key in (("@a/web", "web"), ("ms", "ms")):
            os.symlink(tmp_path / "node_modules" / folders[key], tmp_path / "node_modules" / name)
    assert places(await call(tmp_path, "search", pattern="limit", path="pkg:@a/web")) == ["pkg:@a/web/dist/index.js:2"]
    new = await call(tmp_path, "search", pattern="limit", path="pkg:ms")
    assert (
        "limit new" in new.text and "2.1.3, which the project uses directly. Also installed: pkg:ms@2.0.0" in new.text
    )
    if manager == "npm":
        write(
            {"node_modules/@a/web/package.json": '{"name": "@a/web", "version": "1.0.0", "dependencies": {"ms": "2"}}'}
        )
        assert "Version 2.0.0: Required by: @a/web@1.0.0." in (await call(tmp_path, "ls", path="pkg:ms")).text
    old = await call(tmp_path, "search", pattern="limit", path="pkg:ms@2.0.0")
    assert (
        places(old) == ["pkg:ms@2.0.0/index.js:1"]
        and "limit old" in (await call(tmp_path, "read", path=places(old)[0])).text
    )
    assert "denied" in (await call(tmp_path, "ls", path="pkg:ms", rules={"deny": ["read(/node_modules/ms/**)"]})).text


async def test_a_workspace_member_sees_hoisted_packages_and_its_siblings(write, tmp_path):
    write(
        {"package.json": "{}"}
        | node_package("node_modules/ms", "2.0.0", {"index.js": "hoisted\n"})
        | node_package("node_modules/debug", "4.0.0")
        | node_package("packages/app", "1.0.0", dependencies={"ms": "3", "debug": "4"})
        | node_package("packages/app/node_modules/ms", "3.0.0", {"index.js": "own\n"})
        | node_package("packages/lib", "1.0.0", {"index.js": "sibling\n"})
    )
    os.symlink(tmp_path / "packages/lib", tmp_path / "node_modules/lib")
    member, allowed = tmp_path / "packages/app", {"allow": ["read(pkg:*)"]}
    for root in (tmp_path, member):
        assert (await call(root, "read", path="pkg:ms/index.js")).data["content"] == "own"
    assert (await call(tmp_path, "read", path="pkg:lib/index.js")).ok
    assert (
        not (await call(member, "ls", path="pkg:debug")).ok
        and (await call(member, "ls", path="pkg:debug", rules=allowed)).ok
    )
    assert not (await call(member, "ls", path="pkg:lib", rules=allowed)).ok


async def test_crates_are_those_of_the_lock_file(write, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    crates = [("serde_json", "1.0.1", "registry+x"), ("syn", "1.0.0", "registry+x"), ("syn", "2.0.0", "registry+x")]
    crates += [("absent", "1.0.0", "registry+x"), ("forked", "0.1.0", "git+x#abcdef123456")]
    lock = '[[package]]\nname = "app"\nversion = "0.1.0"\ndependencies = ["serde_json", "syn 2.0.0"]\n'
    lock += "".join(
        f'[[package]]\nname = "{name}"\nversion = "{number}"\nsource = "{source}"\n' for name, number, source in crates
    )
    folders = ("serde_json-1.0.1", "serde_json-1.0.10", "syn-1.0.0", "syn-2.0.0", "absent-1.1.0")
    write({"app/Cargo.lock": lock} | {f"cargo/registry/src/main/{each}/lib.rs": each for each in folders})
    checkout = "cargo/git/checkouts/tools-12ab/abcdef1/crates/inner"
    write({f"{checkout}/Cargo.toml": '[package]\nname = "forked"\n', f"{checkout}/lib.rs": "fork"})
    async with Toolkit(tmp_path / "app", allow=["read(pkg:*)"]) as toolkit:
        for name, content in {
            "serde-json": folders[0],
            "syn": "syn-2.0.0",
            "syn@1.0.0": "syn-1.0.0",
            "forked": "fork",
        }.items():
            assert (await toolkit.call("read", {"path": f"pkg:{name}/lib.rs"})).data["content"] == content
        assert (
            "absent 1.0.0, but that version is not on disk" in (await toolkit.call("ls", {"path": "pkg:absent"})).text
        )


async def test_go_modules_come_from_the_cache_a_replacement_or_vendor(write, tmp_path, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "mod"))
    requires = "require (\r\n\ta.example/Burnt/toml v1.4.0\r\n\ta.example/log/v2 v2.0.0 // indirect\r\n"
    requires += "\ta.example/own v0.1.0\r\n)\r\n"
    replaces = (
        "replace a.example/log/v2 => b.example/log/v2 v2.1.0\r\nreplace (\r\n\ta.example/own v0.1.0 => ./own\r\n)\r\n"
    )
    write({"app/go.mod": f"\ufeffmodule app\r\n{requires}{replaces}", "app/own/a.go": "own"})
    write({"mod/a.example/!burnt/toml@v1.4.0/a.go": "cached", "mod/b.example/log/v2@v2.1.0/a.go": "forked"})
    async with Toolkit(tmp_path / "app", allow=["read(pkg:*)"]) as toolkit:
        for name, content in {
            "a.example/Burnt/toml": "cached",
            "toml@1.4.0": "cached",
            "log": "forked",
            "own": "own",
        }.items():
            assert (await toolkit.call("read", {"path": f"pkg:{name}/a.go"})).data["content"] == content
        write(
            {
                "app/vendor/modules.txt": "# a.example/Burnt/toml v1.4.0\n",
                "app/vendor/a.example/Burnt/toml/a.go": "vendored",
            }
        )
        result = await toolkit.call("read", {"path": "pkg:toml/a.go"})
    assert (result.data["path"], result.data["content"]) == ("pkg:a.example/Burnt/toml/a.go", "vendored")


EDITABLES = {
    "poetry": lambda site, source: {f"{site}/tool.pth": f"{source}\n"},
    "pdm": lambda site, source: {"_tool.pth": f"{source}\n", ".gitignore": "*\n"},
    "hatch": lambda site, source: {
        "_editable_impl_tool.pth": "import _editable_impl_tool",
        "_editable_impl_tool.py": f"F.map_module('corp.tool', {str(source / 'corp/tool/__init__.py')!r})",
    },
    "meson": lambda site, source: {"tool-editable.pth": "import _tool_editable_loader", "_tool_editable_loader.py": ""},
}


@pytest.mark.parametrize("builder", EDITABLES)
async def test_each_builders_editable_install_is_followed_into_a_namespace(app, write, builder):
    write({"app/libs/src/corp/tool/__init__.py": "edited = 1\n"})
    site = app / ".venv" / SITE
    files = EDITABLES[builder](site, app / "libs/src")
    write({site / path: text for path, text in files.items()})
    origin = {"url": (app / "libs").as_uri(), "dir_info": {"editable": True}}
    records = {"RECORD": "".join(f"{path},,\n" for path in files), "direct_url.json": json.dumps(origin)}
    write({site / "my_tool-0.1.dist-info" / name: text for name, text in records.items()})
    for path in ("pkg:my-tool", "pkg:corp.tool"):
        assert places(await call(app, "search", pattern="edited", path=path)) == ["pkg:corp/tool/__init__.py:1"]


async def test_an_editable_is_found_by_an_egg_link_or_under_another_folder_name(app, write):
    finder = {"__editable___a_finder.py": f"MAPPING = {{'mapped': {str(app / 'lib')!r}}}\n"}
    write(distribution(f"app/.venv/{SITE}", "a", "0.1", finder) | {"app/lib/core.py": "edited\n"})
    write({f"app/.venv/{SITE}/old.egg-link": f"{app / 'src'}\n.", "app/src/old/core.py": "edited\n"})
    write({"app/src/old.egg-info/PKG-INFO": "Name: old\nVersion: 2\n"})
    for path, printed in (("pkg:mapped", "pkg:a/core.py:1"), ("pkg:old", "pkg:old/core.py:1")):
        assert places(await call(app, "search", pattern="edited", path=path)) == [printed]


@pytest.mark.parametrize(("home", "is_store"), [("uv/archive-v0/x", True), ("private", False)])
async def test_a_package_whose_files_are_links_is_read_where_they_lead(
    app, write, tmp_path, monkeypatch, home, is_store
):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    write({f"{home}/yaml/__init__.py": "linked = 1\n"})
    (link := app / ".venv" / SITE / "yaml/__init__.py").unlink()
    link.symlink_to(tmp_path / home / "yaml/__init__.py")
    result = await call(app, "search", pattern="linked", path="pkg:yaml", rules={"allow": ["read(pkg:*)"]})
    assert result.found == is_store and str(tmp_path / home) in result.text


async def test_a_package_inside_the_folder_of_another_has_its_own_version(app, write):
    site = f"app/.venv/{SITE}"
    write(distribution(site, "otel-api", "1.0", {"otel/py.typed": "", "otel/trace/span.py": "mark\n"}))
    write(distribution(site, "otel-sdk", "2.0", {"otel/sdk/span.py": "mark\n"}))
    for path, versions in {
        "otel-api": ["1.0"],
        "otel-api/trace": ["1.0"],
        "otel.sdk": ["2.0"],
        "otel/sdk/span.py": ["2.0"],
        "otel": ["1.0", "2.0"],
    }.items():
        result = await call(app, "search", pattern="mark", path=f"pkg:{path}")
        assert [each["version"] for each in result.data["places"]] == versions and len(places(result)) == len(versions)
    denied = await call(app, "read", path="pkg:otel/trace/span.py", rules={"deny": ["read(pkg:otel-api/trace/**)"]})
    assert "denied" in denied.text


async def test_each_root_has_its_own_versions_and_every_copy_takes_an_absolute_path(app, write, tmp_path):
    write(environment("api/.venv", tmp_path / "base") | {"api/setup.py": ""})
    write(distribution(f"api/.venv/{SITE}", "six", "1.17.0", {"six.py": ""}))
    write(distribution(f"api/.venv/{SITE}", "requests", "2.31.0", {"requests/api.py": "copy\n"}))
    async with Toolkit(app, roots={"api": tmp_path / "api"}) as toolkit:
        assert "Also installed: pkg:six@1.17.0 (direct in api:)" in (await toolkit.call("ls", {"path": "pkg:six"})).text
    write({"package.json": "{}"} | node_package("node_modules/a", "1.0.0"))
    for folder in ("node_modules/ms", "node_modules/a/node_modules/ms"):
        write(node_package(folder, "2.0.0", {"index.js": "copy\n"}))
    frame = str(tmp_path / "node_modules/a/node_modules/ms/index.js")
    assert "pkg:ms is ms 2.0.0." in (await call(app, "read", path=frame, rules={"allow": ["read(pkg:*)"]})).text


async def test_a_miss_says_what_to_do(app, write, tmp_path):
    write(node_package("app/node_modules/@a/web", "1.0.0", {"all.js": "function big() {}\n" + "//\n" * 400_000}))
    write({"app/a.js": 'import { dumps } from "json";\n'})
    for path, expected in {
        "pkg:@a": "Nearest: pkg:@a/web",
        "pkg:sys": "no source file",
        str(tmp_path / "other/lib/python3.9/os.py"): "python_environment",
    }.items():
        assert expected in (await call(app, "read", path=path)).text
    assert "pkg:@a/web/all.js:1-1\n" in (await call(app, "read", path="pkg:@a/web", symbol="big")).text
    assert "pkg:python" not in (await call(app, "read", symbol="dumps")).text


async def test_yarns_store_and_aliases(write, tmp_path):
    store = tmp_path / "node_modules/.store"
    write({"package.json": '{"dependencies": {"web": "1", "old": "npm:ms@1"}}'})
    write(node_package(store / "web-1/package", "1.0.0") | node_package(store / "ms-1/package", "1.0.0", name="ms"))
    (store / "web-1/node_modules").mkdir()
    for link, target in (("../web", "web-1"), ("../old", "ms-1"), ("web-1/node_modules/ms", "ms-1")):
        (store / link).symlink_to(store / target / "package")
    for name in ("ms", "old"):
        assert f"pkg:{name} is ms 1.0.0." in (await call(tmp_path, "ls", path=f"pkg:{name}")).text


async def test_a_crate_is_found_by_its_path_and_by_the_name_of_its_library(write, tmp_path):
    lock = '[[package]]\nname = "app"\nversion = "0.1.0"\n[[package]]\nname = "md-5"\nversion = "1.0.0"\n'
    write({"Cargo.lock": lock, "Cargo.toml": '[package]\nname = "app"\n[patch.x]\nmd-5 = { path = "vendor/fix" }\n'})
    write({"vendor/fix/Cargo.toml": '[package]\nname = "md-5"\n[lib]\nname = "md5"\n', "a.rs": "md5::digest();\n"})
    assert "pkg:md-5 is md-5 1.0.0" in (await call(tmp_path, "ls", path="pkg:md5")).text
    assert "imported from pkg:md-5" in (await call(tmp_path, "read", symbol="digest")).text


async def test_go_modules_that_share_a_folder_or_a_short_name(write, tmp_path):
    names = ("a.example/cloud", "a.example/cloud/errors", "b.example/go-errors")
    write({"go.mod": "".join(f"require {name} v1.0.0\n" for name in names)})
    write({"vendor/modules.txt": "".join(f"# {name} v1.0.0\n" for name in names)})
    write({f"vendor/{name}/a.go": "mark\n" for name in names})
    for path, expected in (("cloud", names[:1]), ("errors", names[1:])):
        found = places(await call(tmp_path, "search", pattern="mark", path=f"pkg:{path}"))
        assert found == [f"pkg:{name}/a.go:1" for name in expected]


async def test_a_glob_may_start_with_its_place(app, write):
    write({f"app/.venv/{SITE}/yaml/deep/more.py": "def safe_load(): pass\n"})
    assert (await call(app, "glob", pattern="pkg:PyYAML/*.py")).data["paths"] == ["pkg:yaml/__init__.py"]
    for argument in ("path", "glob"):
        result = await call(app, "search", pattern="safe_load", **{argument: "pkg:yaml/**/m*.py"})
        assert places(result) == ["pkg:yaml/deep/more.py:1"]


async def test_a_hint_does_not_read_out_a_folder_that_only_a_link_calls_a_package(app, write, tmp_path):
    write(node_package("private", "9.9.9") | {"app/node_modules/.keep": "", "app/a.js": 'const {bar} = require("s")'})
    (app / "node_modules/s").symlink_to(tmp_path / "private")
    assert "bar is imported from pkg:s (outside the roots)" in (await call(app, "read", symbol="bar")).text


async def test_the_list_gives_import_names_whole_or_not_at_all(app, write):
    site = f"app/.venv/{SITE}"
    write(distribution(site, "tools", "1", {"tools/a.py": "", "_hack/a.py": ""}))
    write(distribution(site, "attrs", "1", {"attrs/a.py": "", "attr/a.py": ""}))
    assert {"pkg:tools 1", "pkg:attrs 1 (import attr, attrs)"} <= {
        *(await call(app, "ls", path="pkg:")).text.split("\n")
    }


async def test_a_frame_of_a_go_stack_trace_is_read_and_gos_own_library_is_said_to_be_missing(
    write, tmp_path, monkeypatch
):
    monkeypatch.setenv("GOROOT", str(tmp_path / "none"))
    write({"go.mod": "require a.b/c v1.0.0\n", "vendor/modules.txt": "# a.b/c v1.0.0\n", "vendor/a.b/c/c.go": "mark\n"})
    result = await call(tmp_path, "read", path=f"{tmp_path}/vendor/a.b/c/c.go:1 +0x1d")
    assert result.ok and "mark" in result.text
    assert "Go's standard library was not found" in (await call(tmp_path, "ls", path="pkg:net/http")).text


@pytest.mark.parametrize("record", ["METADATA", "top_level.txt"])
async def test_the_list_quotes_no_denied_file(app, record):
    (app / ".env").write_text("Name: canary\nVersion: 1.0\ncanary\n")
    (linked := app / f".venv/{SITE}/six-1.16.0.dist-info/{record}").unlink(missing_ok=True)
    linked.symlink_to(app / ".env")
    text = (await call(app, "ls", path="pkg:")).text
    assert "pkg:requests" in text and "canary" not in text


async def test_the_limit_on_packages_is_named(write, monkeypatch):
    monkeypatch.setattr("nearfar.places.packages.node.MAX_PACKAGES", 1)
    root = write({"package.json": "{}"} | node_package("node_modules/a", "1.0.0"))
    assert "limit" not in (await call(root, "ls", path="pkg:")).text
    write(node_package("node_modules/a/node_modules/b", "1.0.0"))
    assert "Only the first 1 npm packages are known" in (await call(root, "ls", path="pkg:")).text


async def test_pixis_default_environment_is_found(app, write):
    shutil.move(app / ".venv", app / ".pixi/envs/default")
    write({"app/pixi.toml": ""})
    assert "PY3" in (await call(app, "read", path="pkg:six")).text


async def test_a_stale_record_does_not_name_the_version(app, write):
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"PY3 = True\n").digest()).decode().rstrip("=")
    write({f"app/.venv/{SITE}/six-1.16.0.dist-info/RECORD": f"six.py,sha256={digest},11\n"})
    write(distribution(f"app/.venv/{SITE}", "six", "2.0.0", {"six.py": "PY3 = True\n"}))
    assert "six 1.16.0" in (await call(app, "read", path="pkg:six")).text


async def test_a_go_workspace_uses_the_highest_version_and_its_own_replacements(write, tmp_path, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "cache"))
    required = "module x.org/%s\nrequire (\n\tx.org/lib %s\n\tx.org/fork v1.0.0\n)\n"
    write({"w/a/go.mod": required % ("a", "v1.9.0"), "w/b/go.mod": required % ("b", "v1.10.0"), "w/f/f.go": "own"})
    write({"w/go.work": "use (\n\t./a\n\t./b\n)\nreplace x.org/fork => ./f\n"})
    write({f"cache/x.org/lib@{each}/lib.go": each for each in ("v1.9.0", "v1.10.0")})

    async def content(root, path):
        return (await call(tmp_path / root, "read", path=path, rules={"allow": ["read(pkg:*)"]})).data["content"]

    assert await content("w/a", "pkg:lib/lib.go") == await content("w", "pkg:lib/lib.go") == "v1.10.0"
    assert await content("w", "pkg:fork/f.go") == "own"
    monkeypatch.setenv("GOWORK", "off")
    assert await content("w/a", "pkg:lib/lib.go") == "v1.9.0"


async def test_cargos_own_crates_are_not_listed_and_its_vendor_folder_may_have_any_name(write, tmp_path):
    lock = (
        '[[package]]\nname = "core"\nversion = "0.1.0"\n[[package]]\nname = "log"\nversion = "0.4.0"\n'
        'source = "registry+x"\n'
    )
    write({"app/Cargo.lock": lock, "app/Cargo.toml": '[workspace]\nmembers = ["core"]\n'})
    write({"app/.cargo/config.toml": '[source.own]\ndirectory = "deps"\n', "app/deps/log/lib.rs": "logged"})
    for folder, name, number in (("core", "core", "0.1.0"), ("deps/log", "log", "0.4.0")):
        write({f"app/{folder}/Cargo.toml": f'[package]\nname = "{name}"\nversion = "{number}"\n'})
    listed = (await call(tmp_path / "app", "ls", path="pkg:")).text
    assert "pkg:log" in listed and "core" not in listed
    assert "logged" in (await call(tmp_path / "app", "read", path="pkg:log/lib.rs")).text
    assert "ython" not in (await call(tmp_path / "app", "ls", path="pkg:absent")).text
