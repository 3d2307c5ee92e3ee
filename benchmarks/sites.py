"""Quality and speed of `web_fetch` with `site`.

    sites.py quality DOCS   how often one call answers: as a site's first question, and with its questions in turn
    sites.py ablate DOCS    what each signal adds to that
    sites.py speed DOCS     a query on Python's manual with all of it read, in one process and in a new one

DOCS is a folder such as /usr/share/doc, with these Debian packages' documentation: mkdocs-doc, git-doc,
postgresql-doc-15 and python3.11-doc for the first set of questions; sqlite3-doc, apache2-doc, python-django-doc,
libcommons-lang3-java-doc, rust-doc, libeigen3-doc, octave-doc, postfix-doc and libglib2.0-doc for the second; and
cmake-doc, nodejs-doc, libjsoup-java-doc and python-flask-doc as well for the third. A site that is absent is skipped.

The questions in site_questions/ are model-labelled. Each has short quotations, any of which answers it.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from lookups import QuietHandler, letters

from nearfar import Settings, Toolkit

QUESTIONS = Path(__file__).parent / "site_questions"
MANUAL = "python3.11/html/index.html"
FIRST_PASSAGES = 3


class Server(ThreadingHTTPServer):
    requests = 0

    def verify_request(self, *_):
        self.requests += 1
        return True

    def handle_error(self, *_):
        """A crawl hangs up at its deadline."""

    @property
    def host(self):
        return f"127.0.0.1:{self.server_port}"


def questions_by_site(docs, only):
    sites = defaultdict(list)
    for file in sorted(QUESTIONS.glob("*.jsonl")):
        for question in map(json.loads, file.read_text("utf-8").splitlines()):
            is_wanted = not only or any(each in (file.stem, question["home"].partition("/")[0]) for each in only)
            if is_wanted and (docs / question["home"]).exists():
                sites[question["home"]].append(question | {"set": file.stem})
    return sites


async def ask(toolkit, server, question):
    """The question, with how it went."""
    server.requests, started = 0, time.perf_counter()
    url = f"http://{server.host}/{question['home']}"
    result = await toolkit.call("web_fetch", {"url": url, "site": True, "query": question["query"]})
    if not result.ok:
        raise SystemExit(result.text)
    texts = [letters(passage["text"]) for passage in result.data["passages"]]
    found = [
        any(letters(answer) in "".join(part) for answer in question["answers"])
        for part in (texts, texts[:FIRST_PASSAGES])
    ]
    seconds = time.perf_counter() - started
    return question | {"answered": found[0], "early": found[1], "requests": server.requests, "seconds": seconds}


async def ask_all(server, sites, *, in_turn, reranker=None):
    outcomes = []
    for questions in sites.values():
        for batch in [questions] if in_turn else [[each] for each in questions]:
            with tempfile.TemporaryDirectory() as cache:
                settings = Settings(cache_dir=cache, reranker=reranker)
                async with Toolkit(cache, allow=[f"web_fetch({server.host})"], settings=settings) as toolkit:
                    outcomes += [await ask(toolkit, server, question) for question in batch]
    return outcomes


def grouped(outcomes):
    groups = defaultdict(list)
    for each in outcomes:
        groups[f"{each['set']}, {each['kind']}"].append(each)
    return dict(sorted(groups.items()))


async def report_quality(server, sites, options):
    print(f"| Asked | Questions | Number | Answered | In {FIRST_PASSAGES} excerpts | Requests | Seconds |")
    for in_turn in (True,) if options.in_turn else (True, False):
        asked = "in turn" if in_turn else "first"
        outcomes = await ask_all(server, sites, in_turn=in_turn, reranker=options.reranker)
        for name, group in grouped(outcomes).items():
            answered, early, requests, seconds = (
                mean(each[key] for each in group) for key in ("answered", "early", "requests", "seconds")
            )
            print(
                f"| {asked} | {name} | {len(group)} | {answered:.0%} | {early:.0%} | {requests:.0f} | {seconds:.2f} |"
            )
        for each in outcomes:
            if not each["answered"]:
                print(f"missed, {asked}: {each['home']} | {each['query']}", file=sys.stderr)


@contextmanager
def converting_once():
    """Runs the workers' jobs in this process, and each only once, which makes the many crawls of an ablation quick."""
    done = {}

    async def run(_, function, *arguments, input_bytes=0):
        key = (function, *arguments[:4])
        if key not in done:
            done[key] = function(*arguments)
        return done[key]

    with patch("nearfar.runtime.workers.Workers.run", run):
        yield


async def report_ablation(server, sites):
    from nearfar.reader.lookup import pageset
    from nearfar.reader.site import frontier

    async def row(name, in_turn):
        groups = grouped(await ask_all(server, sites, in_turn=in_turn))
        counts = (f"{sum(each['answered'] for each in group)}/{len(group)} {key}" for key, group in groups.items())
        print(f"{name:24}", *counts, sep=" | ", flush=True)

    with converting_once():
        for weights, in_turn in ((pageset.WEIGHTS, True), (frontier.WEIGHTS, False)):
            await row("in turn" if in_turn else "first", in_turn)
            for name in weights:
                with patch.dict(weights, {name: 0}):
                    await row(f"  without {name}", in_turn)


async def report_speed(server, sites):
    import psutil

    url, questions = f"http://{server.host}/{MANUAL}", sites[MANUAL]
    with tempfile.TemporaryDirectory() as cache:
        async with Toolkit(cache, allow=[f"web_fetch({server.host})"], settings=Settings(cache_dir=cache)) as toolkit:
            with patch("nearfar.reader.site.frontier.INDEXED_SHARE", 2):  # So that it reads every page.
                while (await ask(toolkit, server, {**questions[0], "query": "no such words"}))["requests"]:
                    pass
            seconds = [(await ask(toolkit, server, question))["seconds"] for question in questions]
            read = (await toolkit.call("web_fetch", {"url": url, "site": True, "outline": True})).data["pages_read"]
        print(f"{read} pages read. A query: median {median(seconds):.3f} s, most {max(seconds):.3f} s")
        print(f"This process: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
        seconds, peak = [], 0
        for question in questions[::4]:
            command = [sys.executable, "-m", "nearfar", "fetch", url, "--site", f"--query={question['query']}"]
            started = time.perf_counter()
            process = psutil.Popen(command, env={"NEARFAR_CACHE_DIR": cache}, stdin=-3, stdout=-3)
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                await asyncio.sleep(0.01)
            seconds.append(time.perf_counter() - started)
        print(f"A new process: median {median(seconds):.2f} s, most {max(seconds):.2f} s, {peak / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "ablate", "speed"])
    parser.add_argument("docs", type=Path)
    parser.add_argument("--only", action="append", help="a set of questions, or the first folder of a site")
    parser.add_argument("--in-turn", action="store_true", help="do not also ask each question first")
    parser.add_argument("--reranker")
    options = parser.parse_args()
    sites = questions_by_site(options.docs, options.only)
    with Server(("127.0.0.1", 0), partial(QuietHandler, directory=options.docs)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reports = {
            "quality": partial(report_quality, options=options),
            "ablate": report_ablation,
            "speed": report_speed,
        }
        asyncio.run(reports[options.measure](server, sites))
        server.shutdown()


if __name__ == "__main__":
    main()
