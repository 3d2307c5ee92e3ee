"""Quality and speed of `find_code`.

    find_code.py quality FOLDER QUERIES...   NDCG@10 through the toolkit
    find_code.py fit FOLDER QUERIES...       fit the weights, and score them with each project left out of the fit
    find_code.py ablate FOLDER QUERIES...    what each signal, constant and word list adds to that score
    find_code.py speed ROOT                  first, later and second-process calls on a tree such as Django's source

QUERIES is a JSON list of projects, like `find_code_queries.json` beside this file. Each names a package, which is
downloaded into FOLDER on the first run, and has queries with the files that answer them. Debian's source packages
need a `deb-src` entry in apt's sources. The queries in this folder are model-labelled.

With `--commits TREES CLONES`, as for `reports.py`, the subjects of commits in other projects join the fit. They weigh
little, but keep it from suiting only the layouts of the projects with queries.
"""

import argparse
import asyncio
import json
import math
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import nearfar

PIP_DOWNLOAD = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
FETCH = {
    "pypi": PIP_DOWNLOAD,
    "pypi-source": [*PIP_DOWNLOAD, "--no-binary", ":all:"],
    "npm": ["npm", "pack", "--silent"],
    "debian": ["apt-get", "download", "-qq"],
    "debian-source": ["apt-get", "source", "-qq", "--download-only"],
}
CANDIDATES = 70
NOT_FITTED_ON = "find_code_unseen.json"
COMMIT_WEIGHT = 0.05
SET_BY_HAND = ("defines_query", "copy")
SPEED_QUERIES = [
    "how are redirects handled",
    "Session",
    "how model field values are validated before saving to the database",
    "test client request and response",
    "get_object_or_404",
    "template tag parsing and rendering with a context",
    "Timeout is ignored when a connection is reused\n\nAfter `set_timeout` a second request on the same socket waits "
    "for ever, and the cache is never flushed.\n\nTimeoutError: the read operation timed out",
]


def unpacked(project, folder):
    """The project's root, fetched if need be."""
    home = folder / project["name"]
    if not any(home.glob(project["folder"])):
        home.mkdir(parents=True, exist_ok=True)
        subprocess.run([*FETCH[project["registry"]], project["package"]], cwd=home, check=True)
        for archive in list(home.iterdir()):
            if archive.suffix == ".deb":
                subprocess.run(["dpkg", "--extract", archive, home], check=True)
            elif archive.name.endswith((".whl", ".tgz", ".tar.gz", ".tar.xz")) and ".debian." not in archive.name:
                shutil.unpack_archive(archive, home, "zip" if archive.suffix == ".whl" else None)
    return next(home.glob(project["folder"]))


def ndcg_at_10(are_answers, answer_count):
    discounts = [1 / math.log2(position + 1) for position in range(1, 11)]
    gained = sum(discount for discount, is_answer in zip(discounts, are_answers, strict=False) if is_answer)
    return gained / sum(discounts[:answer_count])


def print_means(label, scores):
    means = (f"{group} {statistics.mean(values):.3f} ({len(values)})" for group, values in sorted(scores.items()))
    print(f"{label}: {', '.join(means)}")


async def quality(folder, query_files, settings, show_misses):
    for file in query_files:
        by_kind, by_project = defaultdict(list), defaultdict(list)
        for project in json.loads(file.read_text()):
            async with nearfar.Toolkit(unpacked(project, folder), settings=settings) as toolkit:
                for query in project["queries"]:
                    result = await toolkit.call("find_code", {"query": query["query"]})
                    ranked = [hit["path"] for hit in result.data.get("results", [])]
                    score = ndcg_at_10([path in query["files"] for path in ranked], len(query["files"]))
                    for scores in (by_kind["all"], by_kind[query["kind"]], by_project[project["name"]]):
                        scores.append(score)
                    if show_misses and score < (1 if query["kind"] == "symbol" else 0.5):
                        print(f"  {score:.2f} {query['query']!r} wants {query['files']}, got {ranked[:3]}")
        print_means(file.name, by_kind)
        print_means("  by project", by_project)


async def corpus_of(root, settings):
    from nearfar.code.find.corpus import Corpus
    from nearfar.code.find.index import SegmentIndex
    from nearfar.code.find.selection import FolderFiles, select
    from nearfar.files.stamps import stamp_files
    from nearfar.permissions.redaction import Redactor
    from nearfar.runtime.store import DiskStore

    async with nearfar.Toolkit(root, settings=replace(settings, max_length=1_000_000)) as toolkit:
        paths = (await toolkit.call("glob", {"pattern": "**", "limit": 10_000})).data["paths"]
    selection = select([FolderFiles("", stamp_files(root, paths), lambda path: True)])
    index = SegmentIndex(root, DiskStore(settings.cache_folder, {"code": 10**9}), Redactor((), {}))
    return Corpus(index.update(selection, lambda done, total: None)[0], ())


async def load(folder, query_files, settings, commits=None):
    """Each query with its file's name, its project's name without a version, and that project's corpus."""
    queries = []
    for file in query_files:
        for project in json.loads(file.read_text()):
            corpus = await corpus_of(unpacked(project, folder).resolve(), settings)
            about = {"set": file.name, "group": re.sub(r"(==|@)\d.*", "", project["package"]).lower(), "corpus": corpus}
            queries += [query | about for query in project["queries"]]
    if commits:
        from report_cases import COMMITS, commit_trees

        for tree in commit_trees(*(each.resolve() for each in commits)):
            about = {
                "set": COMMITS,
                "group": tree.project,
                "kind": "commit",
                "corpus": await corpus_of(tree.root, settings),
            }
            queries += [{"query": each.text.partition("\n")[0], "files": [*each.hunks]} | about for each in tree.cases]
    return queries


def example(query):
    """Make a query's example. Its candidates are the best files by the weights in use, and by BM25 alone."""
    import numpy as np
    from ablation import Example

    from nearfar.code.find.query import parse_query
    from nearfar.code.find.ranking import WEIGHTS, FileRanker

    ranker = FileRanker(query["corpus"], parse_query(query["query"]))
    signals, ranked = ranker.signals(), ranker.ranked_files()
    files = np.union1d(ranked[:CANDIDATES], ranked[np.argsort(-signals["text"][ranked])[:CANDIDATES]])
    return Example(
        query["group"],
        {name: values[files] for name, values in signals.items()},
        np.array([query["corpus"].paths[file] in query["files"] for file in files], bool),
        weight=COMMIT_WEIGHT if query["kind"] == "commit" else query["set"] != NOT_FITTED_ON,
        offset=sum(WEIGHTS[name] * signals[name][files] for name in SET_BY_HAND),
    )


def cross_validate(queries, examples, dropped=None):
    """The weights fitted on all the projects, and each query's NDCG@10 under weights fitted without its own."""
    from ablation import fit

    from nearfar.code.find.ranking import WEIGHTS

    if dropped in SET_BY_HAND:
        examples = [each._replace(offset=each.offset - WEIGHTS[dropped] * each.signals[dropped]) for each in examples]
    weights, by_group = fit(examples, [name for name in WEIGHTS if name not in (dropped, *SET_BY_HAND)])
    scores = []
    for query, each in zip(queries, examples, strict=True):
        order = (-each.scores(by_group[each.group]) - each.offset).argsort(kind="stable")
        scores.append(ndcg_at_10(each.answers[order], len(query["files"])))
    return weights, scores


def report_fit(queries):
    from ablation import print_weights

    from nearfar.code.find.ranking import WEIGHTS

    weights, scores = cross_validate(queries, [*map(example, queries)])
    by_set = defaultdict(list)
    for query, score in zip(queries, scores, strict=True):
        by_set[query["set"]].append(score)
    print_means("with each project left out of the fit", by_set)
    print_weights(weights, WEIGHTS)


def report_ablation(queries):
    from ablation import CODE_PARTS, SHARED_PARTS, print_header, print_worth, without

    from nearfar.code.find.corpus import are_peripheral
    from nearfar.code.find.ranking import WEIGHTS

    kinds = [{"symbol": "Names", "commit": "Commits"}.get(query["kind"], "Questions") for query in queries]
    columns = {kind: [each == kind for each in kinds] for kind in sorted(set(kinds))}
    examples = [*map(example, queries)]
    _, full = cross_validate(queries, examples)
    print_header(columns)
    for name in WEIGHTS:
        print_worth(name, full, cross_validate(queries, examples, dropped=name)[1], columns)
    for part in SHARED_PARTS | CODE_PARTS:
        with without(part):
            for corpus in {query["corpus"] for query in queries}:
                corpus.is_peripheral = are_peripheral(corpus.paths)
            print_worth(part, full, cross_validate(queries, [*map(example, queries)])[1], columns)


def cpu_seconds():
    return sum(os.times()[:4])


async def speed(root, settings):
    async with nearfar.Toolkit(root, settings=settings) as toolkit:

        async def timed(query):
            cpu, wall = cpu_seconds(), time.perf_counter()
            result = await toolkit.call("find_code", {"query": query})
            return result, cpu_seconds() - cpu, time.perf_counter() - wall

        result, cpu, wall = await timed(SPEED_QUERIES[0])
        # Linux counts in kilobytes, macOS in bytes.
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"first call: {cpu:.2f} CPU-s, {wall:.2f} s, peak {peak:.0f} MB, {len(result.text):,} characters")
        if not result.ok:
            print(result.text)
            return
        later = [await timed(query) for query in SPEED_QUERIES * 5]
        walls = [wall * 1000 for _, _, wall in later]
        mean_cpu = statistics.mean(cpu * 1000 for _, cpu, _ in later)
        print(f"later calls: median {statistics.median(walls):.0f} ms, most {max(walls):.0f} ms, {mean_cpu:.0f} CPU-ms")
        # Setting a file's times to what they are changes only its status time, which counts as an edit.
        edited = root / result.data["results"][0]["path"]
        os.utime(edited, ns=(edited.stat().st_atime_ns, edited.stat().st_mtime_ns))
        _, cpu, wall = await timed(SPEED_QUERIES[0])
        print(f"after an edit: {cpu:.2f} CPU-s, {wall:.2f} s")
    cpu, wall = cpu_seconds(), time.perf_counter()
    command = [sys.executable, "-m", "nearfar", "find", "--root", root, SPEED_QUERIES[0]]
    subprocess.run(command, env=os.environ | {"NEARFAR_CACHE_DIR": settings.cache_dir}, capture_output=True, check=True)
    print(f"a second process: {cpu_seconds() - cpu:.2f} CPU-s, {time.perf_counter() - wall:.2f} s")
    print(f"on disk: {sum(file.stat().st_size for file in settings.cache_folder.rglob('*')) / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "fit", "ablate", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", type=Path, nargs="*", default=[Path(__file__).with_name("find_code_queries.json")])
    parser.add_argument("--misses", action="store_true", help="list the queries that score badly")
    parser.add_argument("--commits", type=Path, nargs=2, metavar=("TREES", "CLONES"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        folder, settings = options.folder.resolve(), nearfar.Settings(cache_dir=cache)
        if options.measure == "quality":
            asyncio.run(quality(folder, options.queries, settings, options.misses))
        elif options.measure == "speed":
            asyncio.run(speed(folder, settings))
        else:
            report = report_fit if options.measure == "fit" else report_ablation
            report(asyncio.run(load(folder, options.queries, settings, options.commits)))


if __name__ == "__main__":
    main()
