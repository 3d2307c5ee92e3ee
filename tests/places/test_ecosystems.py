"""`pkg:` for Maven, Gradle, Bundler, Composer, Hex and two standard libraries, and why a package is there."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from calling import call

ALLOWED = {"allow": ["read(pkg:*)"]}


@pytest.fixture(autouse=True)
def no_stores(monkeypatch):
    names = "GRADLE_USER_HOME MAVEN_OPTS MAVEN_ARGS GEM_HOME GEM_PATH BUNDLE_PATH RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT"
    for name in (*names.split(), "GOMODCACHE", "GOPATH", "GOTOOLCHAIN", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def save(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


async def versions(root):
    return {
        each["name"].removeprefix("g:"): each["version"]
        for each in (await call(root, "ls", path="pkg:")).data["entries"]
    }


def needs(*dependencies, managed=False):
    """Dependencies written as `name`, `name version`, or `name version <more/>`."""
    parts = ([*each.split(" ", 2), "", ""] for each in dependencies)
    listed = "".join(
        f"<dependency><groupId>g</groupId><artifactId>{name}</artifactId><version>{version}</version>{more}</dependency>"
        for name, version, more, *_ in parts
    )
    listed = f"<dependencies>{listed}</dependencies>"
    return f"<dependencyManagement>{listed}</dependencyManagement>" if managed else listed


def pom(name, version, body=""):
    own = f"<groupId>g</groupId><artifactId>{name}</artifactId><version>{version}</version>"
    return f'<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="http://maven.apache.org/POM/4.0.0">{own}{body}</project>'


def parent(name, version):
    return f"<parent><groupId>g</groupId><artifactId>{name}</artifactId><version>{version}</version></parent>"


def publish(name, version, body="", store=".m2/repository/g/{}/{}"):
    with zipfile.ZipFile(jar := io.BytesIO(), "w") as archive:
        archive.writestr("g/Main.java", f'package g;\nclass Main {{ String is = "{name} {version}"; }}\n')
        archive.writestr("g/.env", "A=1")
    folder = Path.home() / store.format(name, version)
    save(folder / f"{name}-{version}.pom", pom(name, version, body))
    save(folder / f"{name}-{version}-sources.jar", jar.getvalue())


@pytest.fixture
def libraries():
    for version in ("1", "2", "3"):
        publish("core", version)
    publish("web", "1", needs("core 2", "extra 1 <optional>true</optional>", "unit 1 <scope>test</scope>"))
    publish("unit", "1", needs("core 3"))
    publish("bom", "1", needs("core 3", "web 1", managed=True))
    publish("base", "1", f"<properties><v>1</v></properties><name>&oslash;</name>{needs('core ${v}', managed=True)}")


BOM = needs("bom 1 <type>pom</type><scope>import</scope>", managed=True)
EXCLUDING = "<exclusions><exclusion><groupId>g</groupId><artifactId>*</artifactId></exclusion></exclusions>"
BY_JDK = (
    "<profiles><profile><activation><jdk>9</jdk></activation><properties><v>2</v></properties></profile></profiles>"
)


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(
    ("body", "core"),
    [
        (needs("web 1"), "2"),
        (needs("web 1", "core 1"), "1"),
        (needs("unit 1", "web 1"), "3"),
        (needs(f"web 1 {EXCLUDING}"), None),
        (parent("base", "1") + needs("core"), "1"),
        (parent("base", "1") + "<properties><v>3</v></properties>" + needs("web 1"), "3"),
        (BOM + needs("web"), "3"),
        (needs("core 1", "core 2"), "2"),
        (needs("core 1 <classifier>tests</classifier>", "core 2", managed=True) + needs("core"), "2"),
        (needs("web 1") + BY_JDK.replace("</activation>", f"</activation>{needs('core 3', managed=True)}"), "unknown"),
        (needs("gone 1", "web 1"), "unknown"),
        (needs("core [1,3)"), "unknown"),
        (needs("core ${from.a.plugin}"), "unknown"),
        (parent("base", "1") + BY_JDK + needs("core"), "unknown"),
        (parent("missing", "1") + needs("web 1"), "unknown"),
    ],
)
async def test_maven_s_version_is_worked_out_or_said_to_be_unknown(write, body, core):
    found = await versions(write({"pom.xml": pom("app", "1", body)}))
    assert found.get("core") == core and "extra" not in found


@pytest.mark.usefixtures("libraries")
async def test_a_library_is_its_jar_under_the_rules_for_packages(write):
    root = write(
        {
            "pom.xml": pom("top", "1", needs("core 1", managed=True)),
            "a/pom.xml": pom("a", "1", parent("top", "1") + needs("web 1")),
        }
    )
    assert not (await call(root, "read", path="pkg:g:core/g/Main.java")).ok
    found = await call(root, "search", pattern="String is", path="pkg:core", rules=ALLOWED)
    assert (
        found.text.startswith("pkg:g:core/g/Main.java:2:") and "core 1" in found.text and "is g:core 1." in found.text
    )
    assert "denied" in (await call(root, "read", path="pkg:g:core/g/.env", rules=ALLOWED)).text
    denied = await call(
        root, "read", path="pkg:g:core/g/Main.java", rules=ALLOWED | {"deny": ["read(pkg:g:core/g/*.java)"]}
    )
    assert "denied" in denied.text
    assert (await call(root, "ls", path="pkg:g:core", rules=ALLOWED)).data["required_by"] == [["g:web@1", "g:core@1"]]


@pytest.mark.usefixtures("libraries")
async def test_an_unknown_version_is_never_guessed(write):
    root = write({"pom.xml": pom("app", "1", needs("core [1,3)", "gone 7"))})
    result = await call(root, "ls", path="pkg:g:core", rules=ALLOWED)
    assert not result.ok and "pkg:g:core@3, pkg:g:core@2, pkg:g:core@1" in result.text
    named = await call(root, "read", path="pkg:g:core@2/g/Main.java", rules=ALLOWED)
    assert "core 2" in named.data["content"] and "cannot be told without running its build" in named.text
    assert "g:gone 7, but that version is not on disk" in (await call(root, "ls", path="pkg:g:gone")).text


LOCK = "g:core:2=runtimeClasspath\ng:core:3=testRuntimeClasspath\n"
CATALOG = '[versions]\nmain = "3"\n[libraries]\nthe-core = { module = "g:core", version.ref = "main" }\n'
CATALOGED = {"gradle/libs.versions.toml": CATALOG}


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(
    ("script", "files", "core"),
    [
        ("implementation 'g:core:1'\n// implementation 'g:core:3'", {}, "1"),
        ('implementation("g:core:1")\napi("g:web:1")', {}, "2"),
        ('implementation("g:core:1!!")\napi("g:web:1")', {}, "1"),
        ('implementation("g:core:1")\ntestImplementation("g:unit:1")', {}, "1"),
        ("implementation group: 'g', name: 'core', version: coreV", {"gradle.properties": "coreV=2\r\n"}, "2"),
        ('val v = "2"\nimplementation("g:core:${v}")', {}, "2"),
        ("implementation(libs.the.core)", CATALOGED, "3"),
        ('implementation(platform("g:bom:1"))\nimplementation("g:web")', {}, "3"),
        ("implementation 'g:core:+'", {"gradle.lockfile": LOCK}, "2"),
        ("api 'g:core:1'\napi('g:web:1') {\n exclude group: 'g'\n}", {}, "1"),
        ("api 'g:core:1'\napi('g:web:1') { transitive = false }", {}, "1"),
        ("api 'g:core:1'\ntestImplementation platform('g:bom:1')\nannotationProcessor 'g:web:1'", {}, "1"),
        ("api platform('g:bom:1')\napi platform('g:base:1')\napi 'g:core'", {}, "3"),
        ("api 'g:web:1',\n  'g:core:3'", {}, "3"),
        ("api 'g:core:1'\napi project(':a')", {"a/build.gradle": "dependencies { api 'g:web:1' }"}, "2"),
        ("api 'g:core:1'\n}\napply from: 'b.gradle'\n{", {"b.gradle": "dependencies { api 'g:web:1' }"}, "2"),
        ("api 'g:core:1'\n}\nplugins { id 'java'", {}, "1"),
        ("api 'g:core:1'\n}\nplugins { id 'com.example.stack' version '1'", {}, "unknown"),
        ("api 'g:core:3'\napi deps.other", {}, "3"),
        ("api 'g:core:1'\napi deps.other", {}, "unknown"),
        ("if (a) {\napi 'g:core:1'\n} else {\napi 'g:core:3'\n}", {}, "unknown"),
        ("def v = '1'\nv = pick\napi \"g:core:$v\"", {}, "unknown"),
        ('version = "1"\napi "g:core:${Deps.core.version}"', {}, "unknown"),
        ("api 'g:web:1'\n}\nresolutionStrategy.force(libs.the.core)", CATALOGED, "unknown"),
        ("implementation 'g:core:+'", {}, "unknown"),
        ('implementation "g:core:${pick()}"', {}, "unknown"),
        ("implementation 'g:core:1'\n}\nconfigurations.all { resolutionStrategy {\nforce 'g:core:3'\n}", {}, "unknown"),
    ],
)  # fmt: skip
async def test_gradle_s_version_is_worked_out_or_said_to_be_unknown(write, script, files, core):
    assert (await versions(write({"build.gradle": f"dependencies {{\n{script}\n}}\n", **files})))["core"] == core


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(("options", "core"), [("", "1"), ("-Pnew", "2"), ("-Dnext", "3")])
async def test_maven_s_options_choose_profiles(write, options, core):
    profiles = (
        "<profiles><profile><id>new</id><properties><v>2</v></properties></profile><profile><activation><property>"
        "<name>next</name></property></activation><properties><v>3</v></properties></profile></profiles>"
    )
    body = parent("base", "1") + profiles + needs("core")
    assert (await versions(write({"pom.xml": pom("app", "1", body), ".mvn/maven.config": options})))["core"] == core


@pytest.mark.usefixtures("libraries")
async def test_a_gradle_build_s_property_overrules_spring_s_bom(write):
    body = f"<properties><core.version>1</core.version></properties>{needs('core ${core.version}', managed=True)}"
    publish("spring-boot-dependencies", "3", body, ".m2/repository/org/springframework/boot/{}/{}")
    script = "plugins {\nid 'org.springframework.boot' version '3'\nid 'io.spring.dependency-management'\n}\n"
    for override, core in ("", "1"), ("ext['core.version'] = '3'\n", "3"):
        root = write({"build.gradle": f"{script}{override}dependencies {{ api 'g:web:1' }}"})
        assert (await versions(root))["core"] == core


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(("key", "core"), [("dependencies", "2"), ("dependencyConstraints", "unknown")])
async def test_module_metadata_that_may_raise_a_version_leaves_it_unknown(write, key, core):
    save(Path.home() / ".m2/repository/g/web/1/web-1.module", json.dumps({"variants": [{key: []}]}))
    assert (await versions(write({"build.gradle": "dependencies { api 'g:web:1' }"})))["core"] == core


async def test_gradle_s_own_cache_is_read(write):
    publish("core", "5", store=".gradle/caches/modules-2/files-2.1/g/{}/{}/0a1b")
    root = write({"build.gradle.kts": 'dependencies { implementation("g:core:5") }'})
    assert "core 5" in (await call(root, "read", path="pkg:g:core/Main.java", rules=ALLOWED)).data["content"]


GEMS = """GIT
  remote: https://example.com/tools.git
  revision: 0123456789abcdef
  specs:
    glaze (0.1.0)

GEM
  remote: https://example.com/
  specs:
    clay (2.0.0-arm64-darwin)
    clay (2.0.0-x86_64-linux)
    gone (1.0)
    kiln (1.0.0)
      clay (~> 2.0)

DEPENDENCIES
  glaze!
  kiln
"""


async def test_bundler(write):
    save(Path.home() / ".gem/ruby/3.3.0/gems/kiln-1.0.0/lib/kiln.rb", "KILN = 1\n")
    own = "gems/ruby/3.3.0"
    root = write(
        {"Gemfile.lock": GEMS.replace("\n", " \r\n").encode(), ".bundle/config": 'BUNDLE_PATH: "gems"\n'}
        | {"Gemfile": 'gem "glaze", git: "x"\ngem "glaze",\n group: :test\ngroup %i[test] do\n gem "kiln"\nend\n'}
        | {f"{own}/gems/clay-{version}/clay.rb": version for version in ("2.0.0-x86_64-linux", "2.1.0")}
        | {f"{own}/bundler/gems/tools-0123456789ab/glaze/glaze.gemspec": "spec"}
    )
    assert await versions(root) == {"glaze": "0.1.0", "kiln": "1.0.0", "clay": "2.0.0", "gone": "1.0"}
    assert (await call(root, "read", path="pkg:clay/clay.rb")).data["content"] == "2.0.0-x86_64-linux"
    assert (await call(root, "read", path="pkg:glaze/glaze.gemspec")).ok
    assert (await call(root, "read", path="pkg:kiln/lib/kiln.rb", rules=ALLOWED)).ok
    assert not (await call(root, "ls", path="pkg:glaze")).data["dev_only"]
    assert "bundle install" in (await call(root, "ls", path="pkg:gone")).text
    assert "Required, only for development, by: kiln@1.0.0." in (await call(root, "ls", path="pkg:clay")).text


async def test_composer(write):
    log, stale = {"name": "a/log", "version": "v3.5.0"}, {"name": "a/stale", "version": "2.0"}
    user = {"name": "a/user", "version": "dev-main", "require": {"php": "*", "a/log": "*"}}
    root = write(
        {"composer.json": json.dumps({"require": {"a/user": "*"}, "config": {"vendor-dir": "lib"}})}
        | {"composer.lock": json.dumps({"packages": [log, user], "packages-dev": [stale, 7]})}
        | {"lib/composer/installed.json": json.dumps({"packages": [log, user, stale | {"version": "1.0"}]})}
        | {f"lib/a/{name}/A.php": "<?php\n" for name in ("log", "user", "stale")}
    )
    assert (await call(root, "ls", path="pkg:a/log")).data["required_by"] == [["a/user@dev-main", "a/log@v3.5.0"]]
    assert "composer install" in (await call(root, "read", path="pkg:a/stale/A.php")).text


async def test_hex(write):
    root = write(
        {"mix.exs": 'defp deps, do: [\n{:plug, "~> 1.0", only: :test},\n# {:mime, "~> 2.0"},\n{:old, "~> 2.0"}]'}
        | {
            "deps/plug/mix.exs": "",
            "deps/mime/mix.exs": "",
            "deps/old/hex_metadata.config": '{<<"version">>,<<"1.0">>}.',
        }
        | {
            "mix.lock": '%{\n  "mime": {:hex, :mime, "2.0.5", "a", [:mix], [], "hexpm", "b"},\n'
            '  "old": {:hex, :old, "2.0", "a", [:mix], [], "hexpm", "b"},\n'
            '  "plug": {:hex, :plug, "1.15.3", "a", [:mix], [{:mime, "~> 2.0", [hex: :mime]}], "hexpm", "b"},\n}\n'
        }
    )
    found = (await call(root, "ls", path="pkg:mime")).data
    assert found["required_by"] == [["plug@1.15.3", "mime@2.0.5"]] and found["dev_only"]
    assert "mix deps.get" in (await call(root, "ls", path="pkg:old")).text


@pytest.mark.parametrize(
    "files",
    [
        {"Gemfile.lock": GEMS, ".bundle/config": "BUNDLE_PATH: ../outside\n"},
        {"mix.exs": '[{:kiln, path: "../outside/gems/kiln-1.0.0"}]'},
        {"pom.xml": pom("app", "1", needs("kiln 1")), ".mvn/maven.config": "-Dmaven.repo.local=../outside"},
    ],
    ids=["Bundler", "Hex", "Maven"],
)
async def test_a_project_s_files_cannot_vouch_for_a_folder_outside(write, tmp_path, files):
    write({f"app/{path}": text for path, text in files.items()} | {"outside/gems/kiln-1.0.0/a.txt": "mine"})
    publish("kiln", "1", store=f"{tmp_path}/outside/g/{{}}/{{}}")
    result = await call(tmp_path / "app", "ls", path="pkg:kiln", rules=ALLOWED)
    assert not result.ok and "outside the roots" in result.text


@pytest.mark.parametrize("name", ["pom.xml", "Gemfile.lock", "composer.lock", "mix.lock", "gradle/libs.versions.toml"])
@pytest.mark.parametrize("text", ["<", "[]", '{"packages": [[]]}', "libraries = {a = 1}", "\0\xff"])
async def test_a_broken_manifest_is_no_crash(write, name, text):
    root = write({"mix.exs": "x", "build.gradle": "api libs.a", name: text})
    assert "No installed packages" in (await call(root, "ls", path="pkg:")).text


@pytest.mark.parametrize(("asked", "used"), [("1.21", "1.22.1"), ("1.23", "1.23.0"), ("1.24.2", None)])
async def test_go_s_library_is_that_of_the_toolchain_that_the_project_gets(write, monkeypatch, asked, used):
    monkeypatch.setenv("GOROOT", str(Path.home() / "sdk"))
    for top, version in ("sdk", "1.22.1"), ("go/pkg/mod/golang.org/toolchain@v0.0.1-go1.23.0.linux-amd64", "1.23.0"):
        for path in ("VERSION", "src/runtime/a.go", "src/net/http/a.go"):
            save(Path.home() / top / path, f"go{version}\n")
    root = write({"go.mod": f"module a\n\ngo {asked}\n"})
    result = await call(root, "read", path="pkg:net/http/a.go" if used else "pkg:go/net", rules=ALLOWED)
    assert (f"1\tgo{used}\n\npkg:go is the standard library of Go {used}." if used else "not on disk") in result.text


async def test_rust_s_library_is_that_of_the_pinned_toolchain(write, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name, which=shutil.which: None if name == "rustc" else which(name))
    save(Path.home() / ".rustup/settings.toml", 'default_toolchain = "stable-x86_64"\n')
    for name, version in ("stable", "1.90.0"), ("1.80", "1.80.1"):
        top = Path.home() / f".rustup/toolchains/{name}-x86_64/lib/rustlib"
        save(top / "multirust-channel-manifest.toml", f'[pkg.rustc]\nversion = "{version} (abc)"\n')
        save(top / "src/rust/library/std/src/lib.rs", version)
    root = write({"Cargo.lock": "version = 3\n"})
    assert "Rust 1.90.0" in (await call(root, "read", path="pkg:std/src/lib.rs", rules=ALLOWED)).text
    write({"rust-toolchain.toml": '[toolchain]\nchannel = "1.80"\n'})
    assert (await call(root, "read", path="pkg:std/src/lib.rs", rules=ALLOWED)).data["content"] == "1.80.1"


def node_package(folder, version, *names):
    return {
        f"node_modules/{folder}/package.json": json.dumps(
            {"version": version, "dependencies": dict.fromkeys(names, "*")}
        )
    }


async def test_npm_s_chains_follow_the_copy_that_each_package_gets(write):
    root = write(
        {"package.json": json.dumps({"dependencies": {"web": "*"}, "devDependencies": {"lint": "*"}})}
        | node_package("web", "4", "debug") | node_package("debug", "2", "ms", "web") | node_package("ms", "2")
        | node_package("lint", "9", "ms", "debug") | node_package("lint/node_modules/ms", "3")
    )  # fmt: skip
    shared, own = [await call(root, "ls", path=f"pkg:ms@{version}") for version in "23"]
    assert shared.data["required_by"] == [["web@4", "debug@2", "ms@2"], ["lint@9", "debug@2", "ms@2"]]
    assert "Required by: web@4 > debug@2; lint@9 > debug@2 (development)." in shared.text
    assert own.data["required_by"] == [["lint@9", "ms@3"]] and own.data["dev_only"]
    assert "Required by: the project" in (await call(root, "ls", path="pkg:web")).text
    assert "debug" not in (await call(root, "ls", path="pkg:ms@2", rules={"deny": ["read(pkg:debug)"]})).text


async def test_python_s_chains_heed_extras_and_markers(write):
    site, files = ".venv/lib/python3.12/site-packages", {}
    requirements = {"web": ['Socks_Lib; extra == "socks"', 'unit; extra == "test"', 'unit; python_version < "3"']}
    for name in ("web", "socks_lib", "unit"):
        header = "".join(f"Requires-Dist: {each}\n" for each in requirements.get(name, ()))
        files |= {f"{site}/{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n{header}", f"{site}/{name}.py": ""}
    manifest = '[project]\ndependencies = ["web[socks]>=1"]\n[dependency-groups]\ndev = ["unit"]\n'
    root = write(files | {".venv/pyvenv.cfg": "version_info = 3.12.4\n", "pyproject.toml": manifest})
    assert (await call(root, "ls", path="pkg:socks-lib")).data["required_by"] == [["web@1", "socks_lib@1"]]
    found = (await call(root, "ls", path="pkg:unit")).data
    assert found["required_by"] == [["unit@1"]] and found["dev_only"]


async def test_cargo_s_chains_come_from_the_lock(write):
    crates = [("app", "1", '"unit"'), ("unit", "1", '"syn 2"'), ("syn", "2", ""), ("syn", "1", "")]
    lock = "".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\ndependencies = [{needed}]\n'
        + 'source = "registry+x"\n' * (name != "app")
        for name, version, needed in crates
    )
    manifests = {
        f"vendor/{name}-{version}/Cargo.toml": f'[package]\nversion = "{version}"\n' for name, version, _ in crates
    }
    root = write(
        manifests | {"Cargo.lock": lock, "Cargo.toml": '[package]\nname = "app"\n[dev-dependencies]\nunit = "1"\n'}
    )
    found = (await call(root, "ls", path="pkg:syn@2")).data
    assert found["required_by"] == [["unit@1", "syn@2"]] and found["dev_only"]
    assert "No chain" in (await call(root, "ls", path="pkg:syn@1")).text
