"""Quality and speed of `web_fetch` with `site`.

    sites.py quality DOCS   how often one call answers: as a site's first question, and with its questions in turn
    sites.py fit DOCS       fit the passages' weights, and say what each is worth with each site left out of the fit
    sites.py ablate DOCS    what each signal that chooses pages adds to a first question
    sites.py speed DOCS     a query on Python's manual with all of it read, in one process and in a new one

DOCS is a folder such as /usr/share/doc, with these Debian packages' documentation: mkdocs-doc, git-doc,
postgresql-doc-15 and python3.11-doc for the first set of questions; sqlite3-doc, apache2-doc, python-django-doc,
libcommons-lang3-java-doc, rust-doc, libeigen3-doc, octave-doc, postfix-doc and libglib2.0-doc for the second; and
cmake-doc, nodejs-doc, libjsoup-java-doc, python-markdown-doc, zsh-doc, exim4-doc-html, libgtk-4-doc, ghc-doc,
libssh-doc and ffmpeg-doc as well for the third. A site that is absent is skipped.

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

from lookups import BUDGETS, QuietHandler, letters

from nearfar import Settings, Toolkit

QUESTIONS = Path(__file__).parent / "site_questions"
MANUAL = "python3.11/html/index.html"
FIRST_PASSAGES = 3
CANDIDATES = 150
LABEL_CHARS = 80
NOT_FITTED_ON = ("third",)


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
    """Ask one question, and return it with whether it was answered and what that cost."""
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


async def examples_of(server, sites):
    """Each question asked in turn, with the signals of its best passages, which of those answer, and their sizes."""
    import numpy as np
    from ablation import Example

    from nearfar.tools.web_fetch import site as site_replies

    questions, examples = (each for listed in sites.values() for each in listed), []

    async def record(call, search, query, *limits):
        question, (ranking, signals) = next(questions), await search.pages.rank(query)
        if not ranking.is_by_name and (best := ranking.passages[:CANDIDATES]):  # A name is ranked without the weights.
            texts = await search.pages.texts(best)
            answers = np.array([any(letters(each) in letters(text) for each in question["answers"]) for text in texts])
            # With this offset, a score is the odds for each character, since a long passage takes more of the reply.
            offset = np.log([len(text) + LABEL_CHARS for text in texts])
            signals = {name: values[best] for name, values in signals.items()}
            weight = question["set"] not in NOT_FITTED_ON
            examples.append((question["set"], Example(question["home"], signals, answers, weight, offset)))
        return await view(call, search, query, *limits)

    view = site_replies.passages_view
    with patch.object(site_replies, "passages_view", record):
        await ask_all(server, sites, in_turn=True)
    return examples


def print_fit(listed):
    import numpy as np
    from ablation import fit, print_header, print_weights, print_worth

    from nearfar.sites.pageset import WEIGHTS

    def answered(by_group):
        """For each question, the share of BUDGETS within which an answer ends."""
        for each in examples:
            order = np.argsort(-each.scores(by_group[each.group] | {"name": WEIGHTS["name"]}), kind="stable")
            ends = np.exp(each.offset[order]).cumsum()[each.answers[order]]
            yield mean(bool(len(ends) and ends[0] <= budget) for budget in BUDGETS)

    sets, examples = zip(*listed, strict=True)
    weights, by_group = fit(examples, list(WEIGHTS))
    print_weights(weights, WEIGHTS)
    columns = {
        "Tuning": [each not in NOT_FITTED_ON for each in sets],
        "Others": [each in NOT_FITTED_ON for each in sets],
    }
    full = list(answered(by_group))
    print_header(columns)
    for name in [each for each in WEIGHTS if each != "name"]:
        print_worth(name, full, list(answered(fit(examples, [each for each in WEIGHTS if each != name])[1])), columns)


async def report_fit(server, sites):
    print_fit(await examples_of(server, sites))


async def report_ablation(server, sites):
    from nearfar.sites.frontier import WEIGHTS

    async def row(name):
        groups = grouped(await ask_all(server, sites, in_turn=False))
        counts = (f"{sum(each['answered'] for each in group)}/{len(group)} {key}" for key, group in groups.items())
        print(f"{name:24}", *counts, sep=" | ", flush=True)

    with converting_once():
        await row("all signals")
        for name in WEIGHTS:
            with patch.dict(WEIGHTS, {name: 0}):
                await row(f"  without {name}")


async def report_speed(server, sites):
    import psutil

    from nearfar.sites.crawler import RECHECK_REQUESTS

    url, questions = f"http://{server.host}/{MANUAL}", sites[MANUAL]
    with tempfile.TemporaryDirectory() as cache:
        async with Toolkit(cache, allow=[f"web_fetch({server.host})"], settings=Settings(cache_dir=cache)) as toolkit:
            with patch("nearfar.sites.frontier.INDEXED_SHARE", 2):  # So that it reads every page.
                unanswered = {**questions[0], "query": "no such words"}
                # A site on loopback has a few pages checked again in every call.
                while (await ask(toolkit, server, unanswered))["requests"] > RECHECK_REQUESTS:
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
    parser.add_argument("measure", choices=["quality", "fit", "ablate", "speed"])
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
            "fit": report_fit,
            "ablate": report_ablation,
            "speed": report_speed,
        }
        asyncio.run(reports[options.measure](server, sites))
        server.shutdown()


if __name__ == "__main__":
    main()
