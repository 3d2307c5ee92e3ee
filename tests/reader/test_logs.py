"""Logs: why a build failed, their ends, their terminal codes, and gzip."""

import gzip
import random
import re
from importlib.resources import files

import numpy as np
import pytest
from calling import call
from loopback import Reply

from nearfar import Settings, Toolkit
from nearfar.documents.logs.scoring import features_of

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
PYTEST = """\
=================================== FAILURES ===================================
_________________________________ test_refund __________________________________
    def test_refund():
>       assert refund(3) == 4
E       assert 3 == 4
/home/runner/work/shop/shop/tests/test_pay.py:12: AssertionError
=========================== 1 failed, 600 passed in 0.57s ======================
"""
FAILURES = {
    "pytest": PYTEST,
    "go": "--- FAIL: TestRefund (0.00s)\n    pay_test.go:12: got 3, want 4\nFAIL\nFAIL\texample.com/shop\t0.002s\n",
    "cargo": "error[E0308]: mismatched types\n --> src/pay.rs:4:5\n  |\n4 |     3.0\n  |     ^^^ expected `u8`\n",
    "jest": "  ● refunds\n    expect(received).toBe(expected)\n    Expected: 4\n    Received: 3\n      at pay.js:3:5\n",
    "gradle": "PayTest > refund() FAILED\n    java.lang.AssertionError at PayTest.java:12\n3 tests completed, 1 "
    "failed\n",
}


def chatter(count, seed=0):
    chance = random.Random(seed)
    words = ["cache", "layer", "runner", "image", "volume", "worker", "bucket", "artifact", "network"]
    return "".join(f"Setting up {' '.join(chance.sample(words, 4))} {n}\n" for n in range(count))


def shown(result):
    return {int(number): text for number, text in re.findall(r"(?m)^(\d+)\t(.*)", result.text)}


@pytest.mark.parametrize("stamp", ["", "2026-01-05T10:00:00.1234567Z "], ids=["plain", "stamped"])
@pytest.mark.parametrize("tool", FAILURES)
async def test_the_outline_is_the_failure_in_exact_numbered_lines(save, tool, stamp):
    text = chatter(900) + FAILURES[tool] + "##[error]Process completed with exit code 1.\n" + chatter(400, 1)
    lines = [stamp + line for line in text.splitlines()]
    result = await save("ci.log", "\r\n".join(lines).encode())(outline=True)
    assert all(lines[number - 1] == text for number, text in shown(result).items())
    assert {stamp + line for line in FAILURES[tool].splitlines()} <= set(shown(result).values())
    spans = result.data["excerpts"]
    assert {number for each in spans for number in range(each["start_line"], each["end_line"] + 1)} == set(
        shown(result)
    )
    assert result.text.count("\n…\n") == len(spans) - 1


async def test_an_outline_keeps_to_its_limits_and_counts_what_it_leaves_out(save):
    text = "".join(
        f"{'ERROR: no route ' * 40}{n}\nFAIL test_{chr(97 + n % 26)}{chr(97 + n // 26)}\n" for n in range(300)
    )
    result = await save("ci.log", text.encode())(outline=True)
    assert len(result.text) <= 10_000 and len(shown(result)) <= 100
    assert "[columns 1-300 of " in result.text and "more like it]" in result.text and "Not shown: " in result.text


async def test_a_run_of_equal_lines_is_shown_once(save):
    result = await save("ci.log", b"start\n" + b"ERROR: connection refused\n" * 500 + b"gave up\n")(outline=True)
    assert (
        result.text.count("connection refused") == 1
        and "refused [and 499 more like it]\n…\n502\tgave up" in result.text
    )


@pytest.mark.parametrize(
    "text",
    ["", "\n\n", chatter(50), "  ✓ throws TypeError: on null\n", "ERROR: expected by the test\n5 passed, 0 failed\n"],
)
async def test_a_log_with_no_failure_says_so(save, text):
    assert "No failure was found" in (await save("ci.log", text.encode())(outline=True)).text


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["3_test.txt", "job-7", "output.out"])
async def test_a_log_is_told_by_its_content(save, name, codec):
    text = "======= test session starts =======\n" + chatter(300) + PYTEST
    assert "E       assert 3 == 4" in (await save(name, text.encode(codec))(outline=True)).text


async def test_a_log_is_told_by_its_last_lines_and_a_dockerfile_is_none(save):
    assert (await save("out.txt", (chatter(99) + "3 examples, 1 failure\n").encode())(outline=True)).data["excerpts"]
    assert "excerpts" not in (await save("Dockerfile", b"FROM a\nRUN make\n")(outline=True)).data


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.sh", 'echo "\x1b[31mred"\n'), ("a.snap", "\x1b[31mred\n"), ("run", "#!/bin/x\n\x1b[31mred\n")],
)
async def test_other_files_keep_their_terminal_codes(save, name, text):
    assert "\\x1b[31mred" in (await save(name, text.encode())()).text


async def test_codes_and_overwritten_progress_are_dropped_with_a_note(save):
    read = save("ci.log", b"10%\r50%\r100%\r\n\x1b[1;31mFAILED\x1b[0m \x1b]8;;http://a\x07it\x1b]8;;\x07\n")
    result = await read()
    assert shown(result) == {1: "100%", 2: "FAILED it"} and "raw=true keeps them" in result.text
    assert "10%" in (await read(raw=True)).text
    assert "first" in (await save("mac.log", b"first\rsecond\r")()).text


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": "FAILED tests/test_pay"},
        {"pattern": "FAILED tests", "word": True},
        {"pattern": r"^FAILED tests/\w+", "regex": True},
        {"pattern": "FAILED tests/test_pay", "path": "out/3_test.txt"},
    ],
    ids=str,
)
async def test_codes_do_not_defeat_a_search(write, arguments, index):
    log = "start\n1%\r\x1b[31mFAI\x1b[1mLED\x1b[0m tests/test_pay.py\n\x1b[32mok\x1b[0m\n"
    root = write(
        {"out/3_test.txt": log.encode(), "a.py": b"RED = '\x1b[31m'\n", "b.bin": b"\x1b[" + b"a\n" * 9 + b"\0"}
    )
    async with Toolkit(root, settings=Settings(index=index)) as toolkit:
        for _ in range(3):
            found = (await toolkit.call("search", arguments)).data["matches"]
            assert [(hit["path"], hit["line"], hit["text"]) for hit in found] == [
                ("out/3_test.txt", 2, "FAILED tests/test_pay.py")
            ]


async def test_a_secret_that_a_colour_splits_is_still_redacted(write):
    root = write({"ci.log": f"ERROR: bad token {TOKEN[:9]}\x1b[0m{TOKEN[9:]}\n".encode()})
    for arguments in ({}, {"outline": True}, {"query": "token"}, {"offset": -1}, {"raw": True}):
        assert "bad token [REDACTED" in (await call(root, "read", path="ci.log", **arguments)).text
    assert not (await call(root, "read", path="ci.log", query=f"redacted {TOKEN[4:20].lower()}")).data["excerpts"]
    assert not (await call(root, "search", pattern=TOKEN[12:])).data["matches"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
async def test_a_negative_offset_counts_from_the_end(save, name, codec):
    chance = random.Random(0)
    for count, back, ending in [(1, 5, ""), (9, 9, "\n"), (60_000, 3, ""), (60_000, 30_000, "\n")]:
        lines = [f"{n} {'é' * chance.randrange(40)}" for n in range(1, count + 1)]
        body = ("\n".join(lines) + ending).encode(codec)
        result = await save(name, gzip.compress(body, 1) if name.endswith("gz") else body)(offset=-back, limit=9)
        assert shown(result) == dict(list(enumerate(lines, 1))[-back:][:9]) and result.data["total_lines"] == count


async def test_a_negative_offset_that_cannot_be_meant_is_explained(save):
    read = save("a.py", b"def f():\n    pass\n")
    assert "negative offset" in (await read(offset=-1, outline=True)).text
    assert "negative offset" in (await read(":1-2", offset=-1)).text
    assert "is empty" in (await save("b.log", b"")(offset=-1)).text


async def test_a_long_gzipped_log_is_read_and_searched_to_its_end(write):
    part = "INFO served a request in good time, as it did before and will again\nERROR: slow upstream\n" * 130_000
    root = write({"logs/app.log.1.gz": gzip.compress(f"{part}{PYTEST}{part}relay {TOKEN}\n".encode(), 1)})
    outline = await call(root, "read", path="logs/app.log.1.gz", outline=True)
    assert shown(outline)[260_005] == "E       assert 3 == 4"
    assert 260_002 in shown(await call(root, "read", path="logs/app.log.1.gz", query="refunding request"))
    for path in ("logs", "logs/app.log.1.gz"):
        found = await call(root, "search", pattern="relay", path=path)
        assert [hit["line"] for hit in found.data["matches"]] == [520_008] and TOKEN not in found.text


async def test_a_gzipped_log_that_is_cut_short_says_so(write):
    root = write({"a.log.gz": gzip.compress(chatter(9000).encode())[:-500]})
    for tool, arguments in ("read", {"offset": -1}), ("read", {"outline": True}), ("search", {"pattern": "relay"}):
        assert "missing or damaged" in (await call(root, tool, path="a.log.gz", **arguments)).text


async def test_a_fetched_gzip_is_unpacked_to_a_limit(publish):
    fetch = publish(gzip.compress(b"line\n" * 4_000_001), "application/gzip", "a.gz")
    assert "20,000,000 bytes were unpacked: that is the limit" in (await fetch()).text


async def test_what_matters_far_into_a_long_line_is_found(save):
    record = f'{{"request": "{"a" * 900}", "level": "error", "message": "refund declined"}}\n'
    read = save("app.log", (chatter(200) + record + chatter(200)).encode())
    assert 201 in shown(await read(outline=True))
    assert 'refund declined"} [columns 887-963 of 963]' in (await read(query="refund")).text


async def test_a_run_of_nuls_does_not_make_a_log_binary(write):
    root = write({"a.log": b"start\n" + bytes(200) + b"ERROR: boom\n", "table.log": b"a\n\1\0\2" * 99})
    assert shown(await call(root, "read", path="a.log", outline=True))[2] == "ERROR: boom"
    assert (await call(root, "search", pattern="boom", path="a.log")).data["matches"][0]["text"] == "ERROR: boom"
    assert "binary file" in (await call(root, "read", path="table.log")).text


async def test_a_query_gives_lines_with_their_traces(save):
    trace = "ERROR payment 77 declined\n  at pay (pay.js:1:2)\n  at run (app.js:3:4)\nINFO next\n"
    result = await save("app.log", (chatter(500) + trace * 3).encode())(query="declining payments zebra")
    assert list(shown(result)) == [501, 502, 503] and "[and 2 more like it]" in result.text
    assert "Not in it: zebra." in result.text


@pytest.mark.parametrize("deny", [[], ["read(tests/**)"]])
async def test_frames_lead_to_the_project_s_files_by_read_and_by_fetch(write, site, deny):
    root = write({"tests/test_pay.py": "", "other/test_pay.py": "", "ci.log": chatter(300) + "\x1b[31m" + PYTEST})
    site.routes["/job/7/log"] = Reply((root / "ci.log").read_bytes(), "text/plain")
    async with Toolkit(root, allow=[f"web_fetch({site.url('').removeprefix('http://')})"], deny=deny) as toolkit:
        local = await toolkit.call("read", {"path": "ci.log", "outline": True})
        fetched = await toolkit.call("web_fetch", {"url": site.url("/job/7/log"), "outline": True})
        onward = await toolkit.call("web_fetch", {"url": site.url("/job/7/log#L305-L305")})
    assert shown(fetched) == shown(local) and onward.data["content"].strip() == shown(local)[305]
    assert local.data["frames"] == fetched.data["frames"] == ([] if deny else ["tests/test_pay.py:12"])


def test_the_shipped_model_has_the_features_of_this_code():
    with (files("nearfar.documents.logs") / "model.npz").open("rb") as file:
        assert np.load(file)["feature_names"].tolist() == list(features_of(["a"], [0]))
