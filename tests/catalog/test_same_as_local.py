"""The catalog gives what the same call gives in a checkout of the same commit."""

import json
import random
import re

import pytest
from catalogs import needs_node
from random_trees import FILE_NAMES, WORDS, random_content, random_folder, random_search

from nearfar import Toolkit

pytestmark = needs_node

NAMES = ("one", "two.js")
SHORT_PATTERNS = [
    "a",
    "ta",
    "lph",
    "(b)",
    "|",
    "y|z",
    "é",
    "語",
    "本語",
    "a_r",
    "a a",
    "#",
    "x.",
    "alpha  alpha",
    " alpha ",
]


def random_files(chance, count):
    files = {
        f"{random_folder(chance)}/{chance.choice(FILE_NAMES)}".lstrip("/"): random_content(chance) for _ in range(count)
    }
    cell = {"cell_type": "code", "source": [f'"{chance.choice(WORDS)}"\t{chance.choice(WORDS)}\u200b!'], "outputs": []}
    return files | {
        "src/n.ipynb": json.dumps({"cells": [cell]}),
        "lib/a.py": random_content(chance),
        ".gitignore": "*.log",
    }


def found(result, prefix):
    """The hits or files with their paths as the catalog has them, in no order."""
    entries = [
        *result.data["matches"],
        *result.data.get("files", []),
        *result.data.get("as_regex", {}).get("matches", []),
    ]
    return sorted(json.dumps(each | {"path": prefix + each["path"]}) for each in entries)


def path_of(hit):
    return json.loads(hit)["path"]


async def compare(arguments, catalog, checkouts):
    """A search with paths covers the first repository, and any other covers all. Returns whether it had hits."""
    paths = [given] if isinstance(given := arguments.pop("path", ""), str) else given
    if all(path and (checkouts[NAMES[0]].root / path).exists() for path in paths):
        local = {NAMES[0]: await checkouts[NAMES[0]].call("search", arguments | {"path": paths})}
        remote = await catalog.call("search", arguments | {"path": [f"catalog:{NAMES[0]}/{path}" for path in paths]})
    else:
        local = {name: await checkout.call("search", arguments) for name, checkout in checkouts.items()}
        remote = await catalog.call("search", arguments | {"path": "catalog:"})
    assert remote.ok == local[NAMES[0]].ok, (arguments, remote.text)
    if not remote.ok or (remote.data["total"] and any("as_regex" in each.data for each in local.values())):
        return False  # A checkout with no hits of its own has read the literal as a regex.
    every = sorted(hit for name, each in local.items() for hit in found(each, f"catalog:{name}/"))
    # A checkout's large files are searched, as git tracks them. The catalog has only their names, and says so.
    folder = checkouts[NAMES[0]].root.parent
    large = {path for path in map(path_of, every) if (folder / path.partition(":")[2]).stat().st_size > 2**20}
    expected = [hit for hit in every if path_of(hit) not in large]
    assert found(remote, "") == expected, (arguments, paths)
    assert remote.data["large_files_skipped"] >= len(large), (arguments, paths)
    assert large or remote.data["total"] == sum(each.data["total"] for each in local.values()), (arguments, paths)
    return bool(expected)


@pytest.mark.parametrize("seed", range(2))
async def test_random_searches_give_the_hits_of_a_local_search_before_and_after_syncs(team, seed):
    chance, with_hits = random.Random(seed), 0
    repos = {name: team.add(name, random_files(chance, 40)) for name in NAMES}
    async with (
        team.toolkit() as catalog,
        Toolkit(team.folder / NAMES[0]) as one,
        Toolkit(team.folder / NAMES[1]) as two,
    ):
        for _ in range(2):
            for _ in range(40):
                arguments = random_search(chance) | {"limit": 10_000}
                if chance.random() < 0.2:
                    arguments |= {"pattern": chance.choice(SHORT_PATTERNS), "regex": False}
                with_hits += await compare(arguments, catalog, {NAMES[0]: one, NAMES[1]: two})
            for repo in repos.values():
                tracked = repo.git("ls-files", "-z").split("\0")[:-1]
                repo.commit("Change", dict.fromkeys(chance.sample(tracked, 5)) | random_files(chance, 10))
            team.succeed("sync")
    assert with_hits > 25


PROJECT = {
    "README.md": "# Shop\n\nSells things.\n",
    "shop/__init__.py": "from shop.cart import *\n",
    "shop/cart.py": 'class Cart:\n    def total(self):\n        """Add up the prices."""\n\n\ndef tax():\n    pass\n',
    "shop/views.py": "from shop import Cart, tax\n\n\ndef show():\n    tax()\n    return Cart().total()\n",
    "shop/static/app.min.js": "function total(){}\n",
    "tests/test_cart.py": "from shop.cart import tax\n\n\ndef test_tax():\n    tax()\n",
    "notes/a,b:12": "A name with a comma and a colon.\n",
    "notes/crlf 100%.txt": b"\xef\xbb\xbfcaf\xc3\xa9\r\nsecond\r\n",
    "notes/wide.txt": "wide\r\ntext\r\n".encode("utf-16"),
    "notes/nul.js": b"const a = '\0';\n" + b"// some more text\n" * 3,
    "notes/empty": "",
    "notes/n.ipynb": json.dumps({"cells": [{"cell_type": "markdown", "source": "A hid\u202eden word"}]}),
    ".github/.lint.yml": "rules:\n  tax: off\n",
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
    "big.sql": "insert row\n" * 100_000,
}
CALLS = [
    *(("read", {"path": name}) for name in PROJECT if name not in ("logo.png", "big.sql")),
    ("read", {"path": "shop/cart.py:3"}),
    ("read", {"path": "shop\\cart.py#L2-L3"}),
    ("read", {"path": "shop/cart.py", "outline": True}),
    ("read", {"path": "shop", "outline": True}),
    ("read", {"path": "", "symbol": "Cart.total"}),
    ("read", {"path": "cart.py"}),
    ("read", {"path": "shop/crat.py"}),
    ("read", {"path": "shop"}),
    ("search", {"path": "notes/nul.js", "pattern": "const"}),
    ("search", {"path": "shop/cart.py,tests", "pattern": "tax", "context": 1}),
    ("search", {"path": "", "pattern": "tax", "glob": "**/.lint.yml"}),
    ("search", {"path": "", "pattern": "total", "type": "js"}),
    *(
        ("ls", {"path": path, "depth": depth, "include_ignored": True})
        for path in ("shop", "notes")
        for depth in (1, 3)
    ),
    ("search", {"path": "notes", "pattern": "hidden word"}),
    ("search", {"path": "shop", "pattern": "total", "glob": ["shop/static/**", "cart.py"]}),
    ("ls", {"path": "logo.png"}),
    *(
        ("glob", {"path": "", "pattern": glob})
        for glob in ("*.py", "shop/*", "*/", "**/static", "*.{md,png}", "[ab]*", "*.PY", "shop-app/*", "*-app")
    ),
    ("find_code", {"path": "", "query": "add up the prices"}),
    ("find_code", {"path": "tests", "query": "tax"}),
    ("references", {"path": "", "symbol": "tax"}),
    ("references", {"path": "shop/cart.py", "symbol": "tax"}),
    ("references", {"path": "shop/cart.py", "symbol": "Cart.total"}),
]


async def test_every_file_tool_gives_what_it_gives_in_the_checkout(team):
    repo = team.repo("shop-app", PROJECT)
    (repo.folder / "notes/link").symlink_to("empty")
    commit = repo.commit("Link")
    team.succeed("add", "shop-app", repo.folder)
    async with team.toolkit() as catalog, Toolkit(repo.folder) as checkout:
        for tool, arguments in CALLS:
            local = await checkout.call(tool, arguments | {"path": arguments["path"] or "."})
            paths = re.sub(r",(?=tests)", ",catalog:shop-app/", arguments["path"])
            remote = await catalog.call(tool, arguments | {"path": f"catalog:shop-app/{paths}"})
            assert remote.ok == local.ok, (tool, arguments, remote.text)
            assert f"catalog:shop-app is commit {commit[:10]}, synced under a minute ago." in remote.text
            if local.ok:
                (place,) = remote.data.pop("places")
                assert (place["path"], place["version"]) == ("catalog:shop-app", commit)
                assert json.loads(json.dumps(remote.data).replace("catalog:shop-app/", "")) == local.data, (
                    tool,
                    arguments,
                )
            else:
                assert local.text in remote.text.replace("catalog:shop-app/", "")
