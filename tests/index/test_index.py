"""The reply is the same with and without the index, whatever has just happened to the tree."""

import asyncio
import mmap
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from calling import call, places
from random_trees import WORDS, IndexLog, add_filler, add_least_filler, random_edit, random_regex, random_search
from samples import notebook

from nearfar import Settings, Toolkit
from nearfar.code.search import plain
from nearfar.code.search.plain import plain_hits
from nearfar.files.patterns import Pattern
from nearfar.files.prefilter.candidates import Prefilter, describe_index
from nearfar.files.prefilter.literals import AllOf, fold_file, requirement_of
from nearfar.files.ripgrep import argument_batches, find_ripgrep
from nearfar.files.watching import folders
from nearfar.files.watching.inotify import ScanNeeded, check_mounts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The index needs inotify.")


@pytest.fixture
def root(tmp_path, monkeypatch):
    (root := tmp_path / "above" / "root").mkdir(parents=True)
    add_least_filler(root, monkeypatch)
    return root


@pytest.fixture
def log():
    with IndexLog() as log:
        yield log


@pytest.fixture
async def toolkit(root, log):
    async with Toolkit(root, settings=Settings(index=True)) as toolkit:
        await log.until_ready(toolkit)
        yield toolkit


async def hits(toolkit, log, pattern="needle"):
    """The hits straight away, which must also be the hits once the index has caught up."""
    at_once = await toolkit.call("search", {"pattern": pattern, "limit": 10_000})
    await log.until_ready(toolkit)
    assert await log.search(toolkit, {"pattern": pattern, "limit": 10_000}) == (at_once, True)
    assert at_once == await call(toolkit.root, "search", pattern=pattern, limit=10_000)
    return places(at_once)


@pytest.mark.parametrize("seed", range(4))
async def test_random_edits_and_searches_give_the_replies_of_a_scan(root, toolkit, log, seed):
    chance, scanning, indexed_hits = random.Random(seed), Toolkit(root), 0
    (root / "linked").touch()
    for round in range(90):
        for _ in range(60 if round == 0 else chance.randint(0, 4)):
            random_edit(chance, root)
        if chance.random() < 0.7:
            await log.until_ready(toolkit)
        arguments = random_search(chance)
        result, used_index = await log.search(toolkit, arguments)
        assert result == await scanning.call("search", arguments), arguments
        indexed_hits += used_index and result.found
        listing = {"pattern": "!filler"}
        assert await toolkit.call("glob", listing) == await scanning.call("glob", listing)
    await scanning.aclose()
    assert indexed_hits >= 10


def satisfies(text, requirement):
    if isinstance(requirement, bytes):
        return requirement in text
    return (all if isinstance(requirement, AllOf) else any)(satisfies(text, each) for each in requirement[0])


def test_every_line_that_ripgrep_matches_holds_the_required_text():
    chance, checked = random.Random(0), 0
    lines = [chance.choice(["", " "]).join(chance.choices(WORDS, k=3)) for _ in range(600)]
    lines += [line[:cut] + line[cut + chance.choice([-1, 1]) :] for line in lines for cut in (2, 4, 7)]
    for _ in range(400):
        word = chance.choice(WORDS)
        choices = [Pattern((word[chance.randrange(2) :],), word=True), Pattern((rf"\b{re.escape(word)}\b",), True)]
        pattern = chance.choice(choices) if chance.random() < 0.3 else Pattern((random_regex(chance),), regex=True)
        if requirement := requirement_of(pattern):
            command = [find_ripgrep(), "--no-config", *pattern.flags()]
            for line in subprocess.run(
                command, input="\n".join(lines), capture_output=True, text=True
            ).stdout.splitlines():
                assert satisfies(fold_file(line.encode()), requirement), (pattern, line)
                checked += 1
    assert checked > 10_000


@pytest.mark.parametrize(
    "regex",
    [
        *(r"\w+", "abc", "abcd?", "abcd|x", "(abcd)*", "(abcd){0,2}", "(?x)a b c d", "[abcd]", "[[a]bcde]", "[]abcd]"),
        *(r"\x{41414141}", r"\p{Greek}", "abcd)(", r"\b{start}", "abcd{ 0 }", "(" * 99 + "abcd" + ")" * 99),
    ],
)
def test_a_regex_that_may_match_without_its_letters_requires_nothing(regex):
    assert requirement_of(Pattern(regex, regex=True, case_sensitive=True)) is None


async def test_a_write_is_seen_by_the_very_next_search(root, toolkit, log):
    with (root / "filler/0").open("w") as still_open:
        for number in range(50):
            still_open.seek(0)
            still_open.write(f"token{number:03}")
            still_open.flush()
            result, used_index = await log.search(toolkit, {"pattern": f"token{number:03}"})
            assert (places(result), used_index) == (["filler/0:1"], True)


async def test_a_write_that_leaves_the_files_times_alone_is_seen_once_announced(root, toolkit, log):
    with (root / "filler/0").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:6] = b"first!"
        await asyncio.sleep(0.05)
        (root / "filler/0").open("ab").close()
        assert await hits(toolkit, log, "first!") == ["filler/0:1"]
        mapped[:6] = b"needle"
    assert await hits(toolkit, log) == ["filler/0:1"]


async def test_concurrent_searches_and_cancelled_ones_stay_fresh(root, toolkit):
    async def write_and_find(number):
        await asyncio.sleep(number / 500)
        (folder := root / f"new{number % 7}").mkdir(exist_ok=True)
        (folder / str(number)).write_text(f"token{number:03}")
        abandoned = asyncio.create_task(toolkit.call("search", {"pattern": "abandoned"}))
        asyncio.get_running_loop().call_later(0.002, abandoned.cancel)
        return places(await toolkit.call("search", {"pattern": f"token{number:03}"}))

    found = await asyncio.gather(*map(write_and_find, range(40)))
    assert found == [[f"new{number % 7}/{number}:1"] for number in range(40)]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")
async def test_a_git_checkout_of_thousands_of_files(root, toolkit, log):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=root, check=True)

    git("init", "-qb", "old")
    git("commit", "-q", "--allow-empty", "-m", "old")
    git("checkout", "-qb", "new")
    for number in range(2_000):
        (folder := root / "new" / str(number % 50)).mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text("needle" if number % 100 == 0 else "hay")
    git("add", "new")
    git("commit", "-qm", "new")
    for branch, count in (("old", 0), ("new", 20)):
        git("checkout", "-q", branch)
        assert len(await hits(toolkit, log)) == count


async def test_a_write_lost_to_queue_overflow_is_found(root, toolkit, log):
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(root / "filler" / str(number % 2))
    (root / "filler/9").write_text("needle!\n")
    assert await hits(toolkit, log) == ["filler/9:1"]


async def test_ignore_rules_that_no_watch_covers(root, toolkit, log):
    (root / "a").write_text("needle")
    (rules := root.parent / "rules").touch()
    (root / ".ignore").symlink_to(rules)
    for file in (root.parent / ".gitignore", rules):
        assert await hits(toolkit, log) == ["a:1"]
        file.write_text("a")
        assert await hits(toolkit, log) == []
        file.write_text("b")


async def test_a_root_that_is_replaced_by_moving_its_parent(root, toolkit, log):
    shutil.copytree(root.parent.rename(root.parent.with_name("moved")), root.parent)
    (root / "a").write_text("needle")
    assert await hits(toolkit, log) == ["a:1"]


async def test_folders_that_swap_places_with_files_of_the_same_size_and_times(root, toolkit, log):
    for folder in "ab":
        (root / folder).mkdir()
    for number in range(20):
        for folder, content in (("a", b"needle"), ("b", b"eldeen")):
            # Not `write_bytes`: its fstat makes a recent kernel give each file a time of its own.
            os.write(descriptor := os.open(root / folder / str(number), os.O_CREAT | os.O_WRONLY), content)
            os.close(descriptor)
    await asyncio.sleep(0.05)
    await log.until_ready(toolkit)
    for old, new in ("ac", "ba", "cb"):
        (root / old).rename(root / new)
    assert len(await hits(toolkit, log)) == 20


async def test_a_link_in_place_of_a_candidate_leaks_nothing(root, toolkit, log):
    (root.parent / "outside").write_text("needle")
    (root / "a").write_text("needle")
    assert await hits(toolkit, log) == ["a:1"]
    (root / "a").unlink()
    (root / "a").symlink_to("../outside")
    assert await hits(toolkit, log) == []


async def test_deny_rules_hold_and_a_bad_regex_is_still_an_error(root, log):
    (root / "a").write_text("needle")
    async with Toolkit(root, deny=["read(a)"], settings=Settings(index=True)) as toolkit:
        await log.until_ready(toolkit)
        result, used_index = await log.search(toolkit, {"pattern": "needle"})
        assert (result.data["total"], used_index) == (0, True)
        assert "Invalid regex" in (await toolkit.call("search", {"pattern": "absent[z-a]", "regex": True})).text


def test_candidates_are_split_to_fit_a_command_line():
    paths = [f"{'é' * 100}/{number}" for number in range(30_000)]
    batches = argument_batches(paths)
    assert sorted(argument for batch in batches for argument in batch) == sorted(f"./{path}" for path in paths)
    assert all(subprocess.run(["true", *batch]).returncode == 0 for batch in batches)


async def test_with_too_few_watches_searches_scan_and_say_why(root, log, monkeypatch):
    monkeypatch.setattr(folders, "watch_allowance", lambda: 1)
    (root / "filler/0").write_text("needle")
    assert "max_user_watches" in await describe_index(root)
    async with Toolkit(root, settings=Settings(index=True)) as toolkit:
        assert (await toolkit.call("find_code", {"query": "needle"})).data["results"][0]["path"] == "filler/0"
        result, used_index = await log.search(toolkit, {"pattern": "needle"})
    assert (places(result), used_index) == (["filler/0:1"], False)
    assert "max_user_watches" in log.messages[-1]


async def test_a_small_tree_is_not_indexed(tmp_path):
    add_filler(root := tmp_path)
    assert "use an index of 1,000 files" in await describe_index(root)
    (root / "filler/0").unlink()
    assert "scanned as quickly" in await describe_index(root)


def test_a_network_file_system_at_or_inside_the_root_is_doubted():
    mounts = "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:9 / /srv/my\\040share rw shared:1 - nfs4 host:/ rw\n"
    check_mounts(Path("/srv/my"), mounts)
    for root in ("/srv/my share/project", "/srv"):
        with pytest.raises(ScanNeeded, match="nfs4"):
            check_mounts(Path(root), mounts)


async def test_a_scan_takes_over_from_the_index_after_copies_were_searched(root, toolkit, log, monkeypatch):
    (root / "build.log").write_bytes("\x1b[31mновый\n".encode())
    await log.until_ready(toolkit)

    async def has_changed(*_):
        return False

    monkeypatch.setattr(Prefilter, "still_holds", has_changed)
    result = await toolkit.call("search", {"pattern": "н+овый", "regex": True})
    assert places(result) == ["build.log:1"]


@pytest.mark.parametrize("pattern", ["needle", "nee+dle", r"\w+dle|\d"])
async def test_a_late_nul_makes_a_file_binary_for_every_pattern(root, toolkit, log, pattern):
    (root / "build.log").write_bytes(b"\x1b[31mneedle\n" + b"#\n" * 50_000 + b"\0")
    (root / "a.txt").write_text("needle\n")
    await log.until_ready(toolkit)
    arguments = {"pattern": pattern, "regex": True}
    for result in (await toolkit.call("search", arguments), await call(root, "search", **arguments)):
        assert places(result) == ["a.txt:1"]


async def test_closing_releases_everything_and_nothing_is_written(root, log):
    files, descriptors = set(root.rglob("*")), set(os.listdir("/proc/self/fd"))
    tasks = asyncio.all_tasks()
    for wait in (False, True):
        async with Toolkit(root, settings=Settings(index=True)) as toolkit:
            await (log.until_ready(toolkit) if wait else asyncio.sleep(0.02))
        assert set(os.listdir("/proc/self/fd")) <= descriptors
        assert asyncio.all_tasks() <= tasks
    assert set(root.rglob("*")) == files


@pytest.mark.parametrize("seed", range(3))
async def test_a_plain_literal_gives_the_replies_of_ripgrep(root, toolkit, log, seed, monkeypatch):
    chance, answers = random.Random(seed), []
    monkeypatch.setattr(plain, "plain_hits", lambda *given: answers.append(plain_hits(*given)) or answers[-1])
    pieces = ["abab", "ABab", "ab", "_", " ", "(", "\t", "\r", "\n", "\r\n", "\n\n", "\ndef abab(): "]
    for number in range(12):
        # Lines of about 400 bytes are just short enough to be shown whole, or just too long.
        edge = "\ndef abab():".ljust(396 + number // 2 + number % 2, "#") + chance.choice(["\n", "\r\n", ""])
        (root / f"{number}.py").write_bytes(("".join(chance.choices(pieces, k=40)) + edge).encode())
    await log.until_ready(toolkit)
    async with Toolkit(root) as scanning:
        for _ in range(25):
            flags = {name: chance.random() < 0.4 for name in ("word", "case_sensitive")}
            pattern, output = (
                chance.choice(["abab", "abab", "ABab", "abab(", " abab"]),
                chance.choice(["lines", "count"]),
            )
            arguments = {"pattern": pattern, "output": output, "limit": 500, **flags}
            assert await toolkit.call("search", arguments) == await scanning.call("search", arguments), arguments
    assert sum(map(bool, answers)) > 15


@pytest.mark.parametrize(
    "content",
    [
        "# © Zoë\ntask_list = 1\nétask_list é\n".encode(),
        "# © Zoë\ntask_list = 'é'\n".encode("latin-1"),
        "task_list = 1\n".encode("utf-8-sig"),
        "task_list = 1\n".encode("utf-16"),
        "tas\N{KELVIN SIGN}_list\ntask_list\n".encode(),
        "ta\N{LATIN SMALL LETTER LONG S}k_list\ntask_list\n".encode(),
    ],
)
async def test_text_beyond_ascii_gives_the_replies_of_a_scan(root, toolkit, log, content):
    (root / "a.py").write_bytes(content)
    await log.until_ready(toolkit)
    async with Toolkit(root) as scanning:
        for word in (False, True):
            arguments = {"pattern": "task_list", "word": word}
            assert (result := await toolkit.call("search", arguments)).found
            assert result == await scanning.call("search", arguments)


async def test_notebooks_and_skipped_documents_are_those_of_a_scan(root, toolkit, log):
    (root / "study.ipynb").write_bytes(notebook(('find("needle")',)))
    (root / "spec.pdf").write_bytes(b"%PDF-1.7\nneedle")
    assert len(await hits(toolkit, log, '("needle")')) == 1
    assert (await toolkit.call("search", {"pattern": "needle"})).data["documents_skipped"] == 1
    for name in ("study.ipynb", "spec.pdf"):
        (root / name).unlink()
    assert not await hits(toolkit, log)


async def test_ignore_rules_that_change_during_a_listing_do_not_keep_the_index_off(root, log, monkeypatch):
    (root / "built").mkdir()
    (root / "built/a.txt").write_text("needle")
    (rules := root / ".ignore").write_text("built/")
    watch = folders.WatchedFolders.watch

    def watch_as_the_rules_change(*arguments):
        rules.unlink(missing_ok=True)
        return watch(*arguments)

    monkeypatch.setattr(folders.WatchedFolders, "watch", watch_as_the_rules_change)
    async with Toolkit(root, settings=Settings(index=True)) as toolkit:
        await log.until_ready(toolkit, seconds=20)
        assert len(await hits(toolkit, log)) == 1


async def test_a_write_through_a_link_outside_the_root_is_seen_at_once(root, log):
    (outside := root.parent / "outside.txt").write_text("hay\n")
    os.link(outside, root / "linked.txt")
    async with Toolkit(root, settings=Settings(index=True)) as toolkit:
        await log.until_ready(toolkit)
        outside.write_text("needle\n")
        assert await hits(toolkit, log) == ["linked.txt:1"]


async def test_a_sweep_finds_a_write_that_had_no_event(root, log, monkeypatch):
    monkeypatch.setattr("nearfar.files.watching.feed.SWEEP_SECONDS", 0.01)
    (root / "later.txt").write_text("hay\n")
    async with Toolkit(root, settings=Settings(index=True)) as toolkit, asyncio.timeout(20):
        await log.until_ready(toolkit)
        os.link(root / "later.txt", outside := root.parent / "outside.txt")
        outside.write_text("needle\n")
        while not (await toolkit.call("search", {"pattern": "needle"})).found:
            await asyncio.sleep(0.02)
        assert await hits(toolkit, log) == ["later.txt:1"]


async def test_a_link_that_replaces_a_candidate_once_it_is_chosen_leaks_nothing(root, toolkit, log, monkeypatch):
    (root.parent / "outside").write_text("needle outside")
    (root / "a").write_text("needle")
    assert await hits(toolkit, log) == ["a:1"]
    choose = Prefilter.candidates

    async def choose_and_swap(*arguments):
        candidates = await choose(*arguments)
        (root / "a").unlink()
        (root / "a").symlink_to("../outside")
        return candidates

    monkeypatch.setattr(Prefilter, "candidates", choose_and_swap)
    assert places(await toolkit.call("search", {"pattern": "needle"})) == []
