"""Random trees, edits and searches, for comparing replies with and without the index."""

import asyncio
import logging
import os
import shutil
from contextlib import suppress

from nearfar.files.prefilter import candidates, signatures

WORDS = [
    *("alpha", "Alpha", "BETA", "gamma_ray", "delta.x", "kelvin", "\u212aelvin", "mis\u017fion", "mission", "straße"),
    *(
        "STRASSE",
        "café",
        "CAFÉ",
        "cafe\u0301",
        "новый",
        "новыи\u0306",
        "привет",
        "ПРИВЕТ",
        "σοφός",
        "ΣΟΦΌΣ",
        "日本語",
        "a(b)c",
        "x|y|z",
        "\u2019alpha_gamma_ray\u2019",
        "\u2019beta\u03c3\u03bf\u03c6",
        "beta\u03c3\u03bf\u03c6",
        "aaaab",
        "def alpha():",
    ),
]
FOLDER_NAMES = ["src", "lib", "out", "tests", "deep", ".hidden", "node_modules"]
FILE_NAMES = ["a.py", "b.py", "c.log", "d.txt", "-e.c", "f g", "new\nline", ".h", "key.pem"]
IGNORE_LINES = ["*.log", "out/", "/src/lib", "deep/*", "!a.py", "/b.py", "lib/**/d.txt", "!out", "*.txt", "src/deep/"]
_GAPS = [".", ".*", r"\s*", r"\w+", "[a-z]*", r"\b", "[^x]?", "(?i)", "(?-i)", r"\x20", " ", "[]|a]?", r"\pL*", "|"]
_EDITS = ["write"] * 6 + ["append", "replace", "delete", "rename", "move", "clear", "ignore", "link", "symlink", "repo"]
_REPEATS = ["?", "*", "+", "{0}", "{1,2}", "{0,3}?", "+?", "{2}", "+*"]


def random_content(chance):
    lines = [" ".join(chance.choices(WORDS, k=chance.randint(1, 3))) for _ in range(chance.randint(0, 4))]
    text = chance.choice(["\n", "\r\n"]).join(lines)
    oddity = chance.choices(["", "\0", "\n" + "#\n" * 40_000 + "\0", "#" * 500, "#" * 1_100_000], [40, 2, 1, 2, 1])[0]
    encoding = chance.choices(["utf-8", "utf-8-sig", "utf-16", "cp1252"], [6, 1, 1, 1])[0]
    return (text + oddity).encode(encoding, "ignore")


def random_folder(chance):
    return "/".join(chance.choices(FOLDER_NAMES, [5, 5, 3, 2, 4, 1, 1], k=chance.randint(0, 3)))


def random_edit(chance, root):
    """Make one change below `root`. One that the tree's present shape does not permit is dropped."""
    folder, other = root / random_folder(chance), root / random_folder(chance)
    file, target = folder / chance.choice(FILE_NAMES), other / chance.choice(FILE_NAMES)
    with suppress(OSError):
        match chance.choice(_EDITS):
            case "write":
                folder.mkdir(parents=True, exist_ok=True)
                file.write_bytes(random_content(chance))
            case "append":
                with file.open("ab") as opened:
                    opened.write(chance.choice(WORDS).encode())
            case "replace":
                (folder / "temporary").write_bytes(random_content(chance))
                os.replace(folder / "temporary", file)
            case "delete":
                (folder / chance.choice([file.name, ".gitignore"])).unlink()
            case "rename":
                file.rename(target)
            case "move" if root not in (folder, other):
                folder.rename(other)
            case "clear" if folder != root:
                shutil.rmtree(folder)
            case "ignore":
                (folder / chance.choice([".gitignore", ".ignore"])).write_text(
                    "\n".join(chance.sample(IGNORE_LINES, 2))
                )
            case "link":
                # Only under a name that no rule here ignores: a write through an unwatched name cannot be seen.
                os.link(root / "linked", root / f"linked{chance.randrange(3)}")
                (root / "linked").write_bytes(random_content(chance))
            case "symlink":
                file.unlink()
                file.symlink_to(target)
            case "repo":
                (folder / ".git/info").mkdir(parents=True, exist_ok=True)
                (folder / ".git/info/exclude").write_text(chance.choice(IGNORE_LINES))


def random_regex(chance, depth=0):
    parts = []
    for _ in range(chance.randint(1, 3)):
        word = "".join(f"\\{each}" if each in ".()|" else each for each in chance.choice(WORDS))
        if depth < 2 and chance.random() < 0.25:
            word = chance.choice(["(", "(?:", "(?i:", "(?x:"]) + random_regex(chance, depth + 1) + ")"
        cut = chance.randint(1, len(word))
        parts += [word[:cut], chance.choice(_REPEATS) * (chance.random() < 0.3), word[cut:], chance.choice(_GAPS)]
    return "".join(parts[:-1])


def random_search(chance):
    regex = chance.random() < 0.5
    arguments = {"pattern": random_regex(chance) if regex else chance.choice(WORDS), "regex": regex}
    choices = {
        "case_sensitive": True,
        "path": chance.choice([random_folder(chance), ["src", "lib"]]),
        "glob": chance.choice(["*.py", "src/**", "!*.txt"]),
        "type": "py",
        "context": 1,
        "before": 2,
        "word": True,
        "multiline": True,
        "pattern": chance.choice([[arguments["pattern"], "kelvin"], f"{arguments['pattern']}\n{chance.choice(WORDS)}"]),
        "output": chance.choice(["files", "count", "grouped"]),
        "limit": 2,
    }
    return arguments | {name: value for name, value in choices.items() if chance.random() < 0.15}


def add_filler(root, count=1_000):
    """Enough files for the tree to be worth indexing."""
    (root / "filler").mkdir()
    for number in range(count):
        (root / "filler" / str(number)).write_text("nothing\n")


def add_least_filler(root, monkeypatch):
    """Few files, which a scan reads quickly, and a threshold for the index that they pass."""
    monkeypatch.setattr(candidates, "MIN_FILES", count := signatures.MIN_TABLE_FILES + 20)
    add_filler(root, count)


class IndexLog(logging.Handler):
    """Tells from the debug log how searches were answered."""

    def __enter__(self):
        self.messages = []
        self._logger = logging.getLogger("nearfar")
        self._level = self._logger.level
        self._logger.setLevel(logging.DEBUG)
        self._logger.addHandler(self)
        return self

    def __exit__(self, *_):
        self._logger.removeHandler(self)
        self._logger.setLevel(self._level)

    def emit(self, record):
        self.messages.append(record.getMessage())

    async def search(self, toolkit, arguments):
        """The result, and whether the index picked the files."""
        self.messages.clear()
        result = await toolkit.call("search", arguments)
        return result, any(message.startswith("The index chose") for message in self.messages)

    async def until_ready(self, toolkit, seconds=60, pause=0.02):
        async with asyncio.timeout(seconds):
            while not (await self.search(toolkit, {"pattern": "is the index ready"}))[1]:
                await asyncio.sleep(pause)
