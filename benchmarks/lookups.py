"""What it costs to answer a question from a long page: with `query`, and by reading from the top.

    python benchmarks/lookups.py /usr/share/doc

The folder holds these Debian packages' documentation: python3.11-doc, postgresql-doc-15, python-django-doc, git-doc,
libcommons-lang3-java-doc, apache2-doc, sqlite3-doc and bash-doc. Questions on a page that is absent are skipped.

The questions are model-labelled. Each has a few words of the passage that answers it. Ranking was tuned on
questions/tuning.jsonl only: leave questions/held_out.jsonl out of any tuning.
"""

import argparse
import asyncio
import json
import re
import tempfile
import threading
import time
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean, median

from nearfar import Settings, Toolkit

QUESTIONS = Path(__file__).parent / "questions"
LONG_PAGE = "python3.11/html/library/os.html"
REPEATS = 50


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def letters(markdown):
    """Equal for two spellings of one passage."""
    return re.sub(r"\]\([^\s)]*\)|[\W_]", "", markdown).lower()


async def read_from_top(fetch, answer):
    """The calls and characters up to the page that completes the answer."""
    calls, chars, start, before = 0, 0, 0, ""
    while start is not None:
        result = await fetch(start_index=start)
        calls, chars, start = calls + 1, chars + len(result.text), result.data["next_index"]
        if answer in before + (page := letters(result.data["content"])):
            break
        before = page[-len(answer) :]
    return calls, chars


async def cost_of(question, fetch):
    """Whether one query answered; its calls and characters, with paging after a miss; and those of paging alone."""
    answer, result = letters(question["answer"]), await fetch(query=question["query"])
    calls, chars = await read_from_top(fetch, answer)
    missed = answer not in letters(result.data["content"])
    return not missed, 1 + missed * calls, len(result.text) + missed * chars, calls, chars


async def report_questions(docs, fetcher):
    print("| Questions | Number | In one call | Calls | Characters | Calls from the top | Characters from the top |")
    print("|---|---|---|---|---|---|---|")
    for file in sorted(QUESTIONS.glob("*.jsonl")):
        costs = defaultdict(list)
        for question in map(json.loads, file.read_text("utf-8").splitlines()):
            if (docs / question["page"]).exists():
                costs[question["kind"]].append(await cost_of(question, fetcher(question["page"])))
        for kind, rows in costs.items():
            answered, calls, chars, top_calls, top_chars = map(mean, zip(*rows, strict=True))
            print(
                f"| {file.stem}, {kind} | {len(rows)} | {answered:.0%} | {calls:.2f} | {chars:,.0f} "
                f"| {top_calls:.2f} | {top_chars:,.0f} |"
            )


async def report_repeats(fetcher):
    print("\n| Call on os.html | Characters | Repeated, median ms |\n|---|---|---|")
    for fragment, arguments in [
        ("", {}),
        ("", {"start_index": 50_000}),
        ("#os.walk", {}),
        ("", {"outline": True}),
        ("", {"query": "os.walk"}),
        ("", {"query": "skip some subfolders while walking a tree"}),
    ]:
        seconds = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            result = await fetcher(LONG_PAGE + fragment)(**arguments)
            seconds.append(time.perf_counter() - started)
        print(f"| {fragment or arguments or 'first page'} | {len(result.text):,} | {median(seconds) * 1000:.1f} |")


async def measure(docs, host, cache):
    async with Toolkit(allow=[f"web_fetch({host})"], settings=Settings(cache_dir=cache)) as toolkit:

        def fetcher(page):
            async def fetch(**arguments):
                result = await toolkit.call("web_fetch", {"url": f"http://{host}/{page}", **arguments})
                if not result.ok:
                    raise SystemExit(result.text[:300])
                return result

            return fetch

        await report_questions(docs, fetcher)
        await report_repeats(fetcher)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("docs", type=Path)
    docs = parser.parse_args().docs
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=docs)) as server,
        tempfile.TemporaryDirectory() as cache,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        asyncio.run(measure(docs, f"127.0.0.1:{server.server_port}", cache))
        server.shutdown()


if __name__ == "__main__":
    main()
