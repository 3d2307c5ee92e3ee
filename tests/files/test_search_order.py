from calling import call, places

from nearfar.languages.kinds import FileKind, file_kind


async def test_definitions_come_before_source_tests_docs_and_vendored_files(write):
    root = write(
        {
            "vendor/lib.py": "urlopen()\n",
            "README.md": "Call urlopen.\n",
            "app/main.py": "from net import urlopen\n",
            "app/test_main.py": "urlopen()\ndef urlopen(): ...\n",
            "compat.py": "class UrlOpen: ...\n",
            "net.py": "# urlopen opens\ndef urlopen_all(): ...\ndef urlopen(url): ...\n",
        }
    )
    assert places(await call(root, "search", pattern="urlopen")) == [
        *("net.py:3", "compat.py:1", "app/main.py:1", "net.py:1", "net.py:2"),
        *("app/test_main.py:2", "app/test_main.py:1", "README.md:1", "vendor/lib.py:1"),
    ]
    assert places(await call(root, "search", pattern="def urlopen"))[0] == "net.py:3"
    assert places(await call(root, "search", pattern=r"\burlopen\(", regex=True))[0] == "net.py:3"


async def test_a_definition_is_first_among_thousands_of_hits(write):
    root = write({f"a{n}.py": "    target()\n" * 500 for n in range(40)} | {"z.py": "def target(): ...\n"})
    assert places(await call(root, "search", pattern="target", limit=1)) == ["z.py:1"]


async def test_a_vendored_definition_is_first_when_the_source_has_none(write):
    root = write({"app.go": "\tParse()\n", "vendor/p.go": "func Parse() {\n"})
    assert places(await call(root, "search", pattern="Parse")) == ["vendor/p.go:1", "app.go:1"]


async def test_a_function_comes_before_its_prototype(write):
    root = write({"a.c": "\tmap(1, 2);\n", "include/m.h": "int map(int a,\n", "m.c": "int map(int a,\n"})
    assert places(await call(root, "search", pattern="map")) == ["m.c:1", "include/m.h:1", "a.c:1"]


def test_a_files_kind_is_judged_at_any_depth():
    assert file_kind("d/" * 2_000 + "intercom/tests/a.py") is FileKind.TEST
    assert file_kind("src/com/example/A.java") is FileKind.SOURCE


async def test_a_line_that_may_be_a_field_leads_only_if_nothing_else_defines_the_name(write):
    root = write({"a.py": "print(size)\n", "b.py": "class Box:\n    size = 1\n"})
    assert places(await call(root, "search", pattern="size")) == ["b.py:2", "a.py:1"]
    write({"c.py": "def size(): ...\n"})
    assert places(await call(root, "search", pattern="size")) == ["c.py:1", "a.py:1", "b.py:2"]


async def test_a_local_variable_in_a_test_does_not_lead(write):
    root = write({"app.py": "print(size)\n", "a_test.py": "def f():\n    size = 1\n"})
    assert places(await call(root, "search", pattern="size")) == ["app.py:1", "a_test.py:2"]


async def test_a_vendored_function_comes_before_the_sources_prototype(write):
    root = write({"a.c": "\tmap(1);\n", "m.h": "int map(int a);\n", "vendor/m.c": "int map(int a)\n"})
    assert places(await call(root, "search", pattern="map")) == ["vendor/m.c:1", "m.h:1", "a.c:1"]
