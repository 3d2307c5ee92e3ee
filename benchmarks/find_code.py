"""Quality and speed of `find_code`.

    find_code.py quality FOLDER QUERIES...   NDCG@10 through the toolkit
    find_code.py fit FOLDER QUERIES...       derive the weights for questions, and score them on projects left out
    find_code.py speed ROOT                  first, later and second-process calls on a tree such as Django's source

QUERIES is a JSON list of projects, like `find_code_queries.json` beside this file. Each names a package, which is
downloaded into FOLDER on the first run, and has queries with the files that answer them. Debian's source packages
need a `deb-src` entry in apt's sources. The queries in this folder are model-labelled.
"""

import argparse
import asyncio
import json
import math
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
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
CANDIDATES = 100
SHRINKAGE = 0.25
SPEED_QUERIES = [
    "how are redirects handled",
    "Session",
    "how model field values are validated before saving to the database",
    "test client request and response",
    "get_object_or_404",
    "template tag parsing and rendering with a context",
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


def ndcg_at_10(ranked, relevant):
    discounts = [1 / math.log2(position + 1) for position in range(1, 11)]
    gained = sum(discount for discount, path in zip(discounts, ranked, strict=False) if path in relevant)
    return gained / sum(discounts[: len(relevant)])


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
                    ranked = [hit["path"] for hit in result.data["results"]]
                    score = ndcg_at_10(ranked, query["files"])
                    for scores in (by_kind["all"], by_kind[query["kind"]], by_project[project["name"]]):
                        scores.append(score)
                    if show_misses and score < (1 if query["kind"] == "symbol" else 0.5):
                        print(f"  {score:.2f} {query['query']!r} wants {query['files']}, got {ranked[:3]}")
        print_means(file.name, by_kind)
        print_means("  by project", by_project)


async def examples(root, queries, settings):
    """For each question: its candidates' paths, their signals, and the files that answer it."""
    import numpy as np

    from nearfar.find import evidence, index, query, scoring, selection
    from nearfar.sources.stamps import stamp_files

    async with nearfar.Toolkit(root, settings=settings) as toolkit:
        paths = (await toolkit.call("glob", {"pattern": "**", "limit": 10_000})).data["paths"]
    selected = selection.select("", stamp_files(root, paths), lambda path: True)
    corpus, _ = index.Index(root, settings.cache_folder).update(selected, lambda done, total: None)
    for each in queries:
        found = evidence.Evidence(corpus, query.parse_query(each["query"], corpus.completions))
        if not found.wants_definition:
            files, signals = scoring.ranked_files(found)[:CANDIDATES], scoring.scaled_signals(found)
            table = np.column_stack([signals[name][files] for name in scoring.WEIGHTS])
            yield [corpus.paths[file] for file in files], table, each["files"]


def fitted(cases):
    """The weights under which a softmax over the candidates best predicts the answers, by Newton's method."""
    import numpy as np

    size = cases[0][1].shape[1]
    weights = np.zeros(size)
    for _ in range(15):
        gradient, curvature = SHRINKAGE * weights, SHRINKAGE * np.eye(size)
        for paths, table, relevant in cases:
            if (answers := np.isin(paths, relevant)).any():
                chances = np.exp(table @ weights)
                chances /= chances.sum()
                centred = table - chances @ table
                gradient -= centred[answers].mean(axis=0)
                curvature += centred.T @ (centred * chances[:, None])
        weights -= np.clip(np.linalg.solve(curvature, gradient), -1, 1)
    return weights


async def fit(folder, query_files, settings):
    from nearfar.find.scoring import WEIGHTS

    settings = nearfar.Settings(cache_dir=settings.cache_dir, max_length=1_000_000)
    cases = {}
    for file in query_files:
        for project in json.loads(file.read_text()):
            found = examples(unpacked(project, folder), project["queries"], settings)
            cases[file.name, project["name"]] = [case async for case in found]
    scores = defaultdict(list)
    for left_out, own in cases.items():
        weights = fitted([case for key in cases if key != left_out for case in cases[key]])
        for paths, table, relevant in own:
            order = (-table @ weights).argsort(kind="stable")
            scores[left_out[0]].append(ndcg_at_10([paths[place] for place in order], relevant))
    print_means("questions, each project left out of the fit in turn", scores)
    for name, weight in zip(WEIGHTS, fitted([case for own in cases.values() for case in own]), strict=True):
        print(f"{name:14}{weight:5.1f}   in use: {WEIGHTS[name].question}")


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
    parser.add_argument("measure", choices=["quality", "fit", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", type=Path, nargs="*", default=[Path(__file__).with_name("find_code_queries.json")])
    parser.add_argument("--misses", action="store_true", help="list the queries that score badly")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        folder, settings = options.folder.resolve(), nearfar.Settings(cache_dir=cache)
        if options.measure == "quality":
            asyncio.run(quality(folder, options.queries, settings, options.misses))
        elif options.measure == "fit":
            asyncio.run(fit(folder, options.queries, settings))
        else:
            asyncio.run(speed(folder, settings))


if __name__ == "__main__":
    main()
