"""An archive is a folder: what the tools find in one, and that no member gets out or gets past a rule."""

import io
import shutil
import struct
import subprocess
import tarfile
import zipfile

import pytest
from calling import Answering, call
from repositories import Repo

from nearfar import Settings, Toolkit
from nearfar.files import archives, extracting

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
FILES = {
    "kiln/core.py": "def fire(cone):\n    return cone\n",
    "kiln/use.py": "from kiln.core import fire\n\nfire(6)\n",
    "notes é.txt": "The relay is stuck.\n",
}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, compression="gz", links=()):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, str(target)
            archive.addfile(link)
        for name, content in files.items():
            entry, data = tarfile.TarInfo(name), content if isinstance(content, bytes) else content.encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


KINDS = {
    "a.zip": zipped(FILES),
    "A.WHL": zipped({name.replace("/", "\\"): text for name, text in FILES.items()}),
    "a.jar": b"#!/bin/sh\nexec java -jar $0\n" + zipped(FILES),
    "a.tar": tarred({f"./{name}": text for name, text in FILES.items()}, ""),
    "a.tgz": tarred(FILES),
    "a.tar.bz2": tarred(FILES, "bz2"),
    "a.tar.xz": tarred(FILES, "xz"),
    "a.tar.zst": archives.zstd.compress(tarred(FILES, "")),
}


@pytest.mark.parametrize("name", KINDS)
async def test_every_file_tool_works_inside(write, name):
    async with Toolkit(write({f"dist/{name}": KINDS[name]})) as toolkit:
        top = f"dist/{name}"

        async def text(tool, **arguments):
            return (await toolkit.call(tool, arguments)).text

        assert await text("ls", path=top) == f"{top}/kiln/\n{top}/notes é.txt"
        assert f"{top}/kiln/use.py" in await text("glob", pattern="*.py", path=top)
        assert f"{top}/kiln/use.py" in await text("glob", pattern=f"{top}/**/*.py")
        assert (await text("read", path=f"{top}/kiln/core.py:2-2")).startswith("2\t    return cone")
        assert "return cone" in await text("read", path=top, symbol="fire")
        assert f"{top}/notes é.txt:1:" in await text("search", pattern="relay", path=top)
        assert f"{top}/kiln/core.py" in await text("find_code", query="fire", path=top)
        assert f"{top}/kiln/use.py" in await text("references", symbol="fire", path=top)
        assert "Use ls" in await text("read", path=top)


async def test_a_gem_shows_its_files_and_a_path_is_found_by_its_ending(write):
    root = write({"a.gem": tarred({"data.tar.gz": tarred({"lib/a.rb": "RELAY = 1\n"})}, "")})
    assert "a.gem/data.tar.gz/lib/a.rb:1:" in (await call(root, "search", pattern="relay", path="a.gem")).text
    assert "1\tRELAY = 1" in (await call(root, "read", path="a.gem/lib/a.rb")).text
    assert (
        "Did you mean a.gem/data.tar.gz/lib/a.rb?"
        in (await call(root, "read", path="a.gem/data.tar.gz/lib/aa.rb")).text
    )


async def test_odd_names_can_be_read(write):
    async with Toolkit(write({"a.zip": zipped({"c,d": "one", "e": "two", "e/f": "three"}), "g": "four"})) as toolkit:
        assert "Left out" in (await toolkit.call("search", {"pattern": "t", "path": "a.zip"})).text
        for path, text in ("a.zip/c,d", "one"), ("a.zip/e/f", "three"), ("a.zip/e/f,g", "four"):
            assert text in (await toolkit.call("read", {"path": path})).text


async def test_a_changed_archive_is_read_anew(write):
    async with Toolkit(root := write({"a.zip": zipped({"a.txt": "one"})})) as toolkit:
        assert "one" in (await toolkit.call("read", {"path": "a.zip/a.txt"})).text
        (root / "a.zip").write_bytes(zipped({"a.txt": "two"}))
        assert "two" in (await toolkit.call("read", {"path": "a.zip/a.txt"})).text


async def test_an_archive_at_a_revision(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Add", {"a.zip": zipped({"a.txt": "one"})})
    repo.commit("Change", {"a.zip": zipped({"a.txt": "two"})})
    result = await call(tmp_path / "repo", "read", path="rev:HEAD~1:a.zip/a.txt")
    assert result.text.startswith("1\tone") and "rev:HEAD~1 is commit" in result.text


async def test_archives_nest_to_a_limit(write):
    packed = zipped({"a.txt": "relay"})
    for depth in (3, 2, 1):
        packed = zipped({f"{depth}.zip": packed, "b.txt": f"level {depth}"})
    root = write({"0.zip": packed})
    assert "level 3" in (await call(root, "read", path="0.zip/1.zip/2.zip/b.txt")).text
    assert "only 3 deep" in (await call(root, "read", path="0.zip/1.zip/2.zip/3.zip/a.txt")).text
    assert "opened only as a path: 0.zip/1.zip" in (await call(root, "search", pattern="relay", path="0.zip")).text


@pytest.mark.parametrize("rule", ["read(private/**)", "read(a.zip/private)", "read(*.cfg)"])
async def test_rules_and_default_denials_hold_inside_and_in_the_cache(write, tmp_path_factory, rule):
    files = {"app/.env": "A=canary", "private/a.cfg": "canary", "ok.txt": f"a canary, and {TOKEN}"}
    root, cache = write({"a.zip": zipped(files), ".env.zip": zipped({"a.txt": "canary"})}), tmp_path_factory.mktemp("c")
    async with Toolkit(root, deny=[rule], settings=Settings(cache_dir=cache)) as toolkit:
        for path in ("a.zip/app/.env", "a.zip/private/a.cfg", "a.zip/ok.txt/../app/.env", ".env.zip/a.txt"):
            assert "denied" in (await toolkit.call("read", {"path": path})).text
        found = await toolkit.call("search", {"pattern": "canary", "path": "a.zip", "include_ignored": True})
        listed = await toolkit.call("glob", {"pattern": "*", "path": "a.zip", "include_ignored": True})
    assert [hit["path"] for hit in found.data["matches"]] == ["a.zip/ok.txt"] and TOKEN not in found.text
    assert ".env" not in listed.text and "a.cfg" not in listed.text
    kept = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file())
    assert kept.count(b"canary") == 1 and TOKEN.encode() not in kept


async def test_a_rule_on_the_archive_asks_once(write):
    async with Toolkit(
        write({"a.zip": zipped(FILES)}), ask=["read(*.zip)"], approve=(asker := Answering(True))
    ) as toolkit:
        assert (await toolkit.call("read", {"path": "a.zip/kiln/core.py"})).ok
    assert len(asker.requests) == 1


async def test_no_name_or_link_leads_anywhere_else(write, tmp_path_factory):
    outside, cache = tmp_path_factory.mktemp("outside"), tmp_path_factory.mktemp("cache")
    (outside / "secret.txt").write_text("relay canary")
    files = {"out/planted": "x", "../up": "x", f"{outside}/absolute": "x", ".git/config": "x", "ok.txt": "relay"}
    root = write({"a.tgz": tarred(files, links=[("out", outside), ("link.txt", outside / "secret.txt")])})
    async with Toolkit(root, settings=Settings(cache_dir=cache)) as toolkit:
        found = await toolkit.call("search", {"pattern": "relay", "path": "a.tgz"})
        link = await toolkit.call("read", {"path": "a.tgz/link.txt"})
    assert found.data["total"] == 1 and "names are unsafe or cannot be used here: ../up" in found.text
    assert not link.ok and "they are links" in link.text
    assert [each.name for each in outside.iterdir()] == ["secret.txt"]
    assert not [each for each in cache.rglob("*") if each.is_symlink() or each.name in ("up", ".git")]


async def test_listing_or_reading_one_member_unpacks_no_other(write):
    root, settings = write({"a.zip": zipped({"big.txt": "a" * 900_000, "a.txt": "one"})}), {"max_clone_bytes": 100_000}
    assert "big.txt" in (await call(root, "ls", path="a.zip", settings=settings)).text
    assert (await call(root, "read", path="a.zip/a.txt", settings=settings)).text == "1\tone"
    assert "over the size limit" in (await call(root, "search", pattern="one", path="a.zip", settings=settings)).text


@pytest.mark.parametrize("pack", [zipped, tarred])
async def test_limits_on_members_are_named(write, monkeypatch, pack):
    root = write({"a.zip": pack({"big.txt": "relay " * 400_000, "a.txt": "relay", "b.txt": ""})})
    monkeypatch.setattr(extracting, "MAX_MEMBER_BYTES", 2_000_000)
    found = await call(root, "search", pattern="relay", path="a.zip")
    assert found.data["total"] == 1 and "over the limit of 2 MB: big.txt" in found.text
    assert "over the limit of 2 MB" in (await call(root, "read", path="a.zip/big.txt")).text
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    assert "over 2 members" in (await call(root, "ls", path="a.zip")).text


def with_flag(packed, flag):
    at = packed.index(b"PK\x01\x02") + 8
    return packed[:at] + struct.pack("<H", flag) + packed[at + 2 :]


@pytest.mark.parametrize(
    ("packed", "said"),
    [
        (b"", "damaged or cut short"),
        (b"<html>Not found</html>", "is no zip or tar"),
        (zipped({"a.txt": "one"})[:-30], "damaged or cut short"),
        (tarred({"a.txt": "one", "b.txt": str(list(range(50_000)))})[:-900], "damaged or cut short"),
        (tarred({"a.txt": "one", "b.txt": "b" * 50_000}, "")[:20_000], "damaged or cut short"),
        (zipped({"a.txt": "one"}, zipfile.ZIP_STORED).replace(b"one", b"two"), "they are damaged: a.txt"),
        (with_flag(zipped({"a.txt": "one"}), 1), "need a password"),
        (zipped({"a.txt": "one"}, zipfile.ZIP_BZIP2), "not deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_cannot_be_read_says_why(write, packed, said):
    result = await call(write({"a.zip": packed}), "read", path="a.zip/a.txt")
    assert not result.ok and said in result.text


JAVA = """package pot;
public abstract class Kettle<T extends Comparable<T> & Runnable> extends java.util.ArrayList<T[]> {
  public static final float RATE = 0.1f;
  static final String NAME = "tea \\"é\\"\\n";
  protected static final long MOST = 1L << 40;
  public Kettle(long size, String label) { Runnable made = () -> {}; }
  @Deprecated public <E extends Exception> void boil(java.util.Map<? super T, ?> tea, int... times) throws E {}
  public enum Size { SMALL, LARGE }
}
"""


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
async def test_a_class_reads_as_its_declarations(write):
    root = write({"Kettle.java": JAVA})
    subprocess.run(["javac", "-g", "-encoding", "UTF-8", "-d", "out", "Kettle.java"], cwd=root, check=True)
    (root / "a.jar").write_bytes(zipped({f"pot/{each.name}": each.read_bytes() for each in root.glob("out/pot/*")}))
    for path in ("a.jar/pot/Kettle.class", "out/pot/Kettle.class"):
        assert (await call(root, "read", path=path)).data["content"].splitlines()[1:] == [
            "package pot;",
            "public abstract class Kettle<T extends java.lang.Comparable<T> & java.lang.Runnable> "
            "extends java.util.ArrayList<T[]> {",
            "  public static final float RATE = 0.1f;",
            '  static final java.lang.String NAME = "tea \\"\\u00e9\\"\\n";',
            "  protected static final long MOST = 1099511627776L;",
            "  public Kettle(long size, java.lang.String label) {}",
            "  @Deprecated public <E extends java.lang.Exception> void boil(java.util.Map<? super T, ?> tea, "
            "int... times) throws E;",
            "}",
        ]
        assert "void boil(" in (await call(root, "read", path=path, symbol="Kettle.boil")).text
        assert (await call(root, "search", pattern="void boil", path=path)).data["matches"][0]["line"] == 8
    assert "a.jar/pot/Kettle$Size.class" in (await call(root, "search", pattern="LARGE,", path="a.jar")).text
    assert "a.jar/pot/Kettle.class" in (await call(root, "find_code", query="boil tea", path="a.jar")).text
    whole = (root / "out/pot/Kettle.class").read_bytes()
    for cut in range(10, len(whole), 97):
        (root / "Cut.class").write_bytes(whole[:cut])
        assert "binary file" in (await call(root, "read", path="Cut.class")).text
