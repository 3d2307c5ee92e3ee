"""From a bug report to the files and lines that its fix changed, with `find_code`.

    reports.py quality ARGUMENTS   the scores with the weights in use
    reports.py fit ARGUMENTS       fit the weights, and score them with each project left out of the fit
    reports.py ablate ARGUMENTS    what each signal, and each rule for reading a report, adds with the project left out
    reports.py filler ARGUMENTS    write the list of terms that reports have whatever their project

ARGUMENTS are FOLDER CLONES ISSUES RELEASES. FOLDER receives the trees. CLONES holds a clone, as OWNER+NAME, of each
project in ISSUES and in `report_cases.REPOSITORIES`. The last two are JSON lists, which may be compressed with xz:

    [{"repo": "owner/name", "commit": "...", "issue": "...", "hunks": {"src/a.c": [[10, 16]]}}]
    [{"release": "Django==4.2", "pip": ["--no-binary", "Django"], "issues": [{"issue": "...", "file": "..."}]}]
"""

import argparse
import asyncio
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np
from ablation import REPORT_PARTS, Example, fit, print_header, print_weights, print_worth, without
from report_cases import COMMITS, ISSUES, RELEASES, commit_trees, issue_trees, release_trees

import nearfar
from nearfar.code.find import line_ranking, report, report_ranking
from nearfar.languages.kinds import FileKind
from nearfar.languages.roles import LineRole

COMMIT_WEIGHT = 0.4
FULL_WEIGHT_REPORTS = 40
"""A project with more reports than this counts as the square root of their number, so that it does not dominate."""
CANDIDATES = 80
LINES_DRAWN = 300
SET_BY_HAND = ("bare_trace", "copy")
MIN_FILLER_SHARE = 0.05
MIN_FILLER_REPORTS = 14


async def yes(_):
    """A checkout borrows its objects from the clone, so reading its history asks first."""
    return True


def scores_of(case, result):
    results = result.data.get("results", [])
    paths = list(dict.fromkeys(each["path"] for each in results))
    scores = {f"top {count}": not case.hunks.keys().isdisjoint(paths[:count]) for count in (1, 5, 10)}
    if 2 <= len(case.hunks) <= 5:
        scores["all in 10"] = case.hunks.keys() <= set(paths)
    if any(case.hunks.values()):
        hunks = ((each, *hunk) for each in results for hunk in case.hunks.get(each["path"], ()))
        scores["lines"] = any(first <= each["end_line"] and each["start_line"] <= last for each, first, last in hunks)
    return scores


async def quality(trees, settings, weights=None):
    """Print the scores of each source. `weights` has, for each project, those of files and those of lines."""
    rows, sizes, seconds = defaultdict(list), defaultdict(list), defaultdict(list)
    for tree in trees:
        with ExitStack() as stack:
            for in_use, fitted in zip((report_ranking, line_ranking), weights or (), strict=False):
                stack.enter_context(patch.dict(in_use.WEIGHTS, fitted.get(tree.project, fitted[None])))
            async with nearfar.Toolkit(tree.root, settings=settings, approve=yes) as toolkit:
                for number, case in enumerate(tree.cases):
                    started = time.perf_counter()
                    result = await toolkit.call("find_code", {"query": case.text})
                    seconds[tree.project] += [time.perf_counter() - started] if number else []
                    rows[tree.source].append(scores_of(case, result))
                    sizes[tree.source].append(len(result.text))
    for source, own in rows.items():
        names = dict.fromkeys(name for row in own for name in row)
        shares = (f"{name} {mean(row[name] for row in own if name in row):.1%}" for name in names)
        print(f"{source} ({len(own)}): {', '.join(shares)}, {mean(sizes[source]):,.0f} characters")
    if times := seconds["Django"]:
        print(f"A later call on Django: median {median(times) * 1000:.0f} ms, most {max(times) * 1000:.0f} ms")


async def examples(trees, settings):
    """Ask each report, and return the examples for files, those for lines, and each project's source."""
    counts, rankers, of_files, of_lines = Counter(tree.project for tree in trees for _ in tree.cases), [], [], []
    with patch("nearfar.code.find.finder.report_snippets", lambda ranker, *_: rankers.append(ranker) or []):
        for tree in trees:
            weight = min(1, (FULL_WEIGHT_REPORTS / counts[tree.project]) ** 0.5)
            weight *= COMMIT_WEIGHT if tree.source == COMMITS else 1
            async with nearfar.Toolkit(tree.root, settings=settings, approve=yes) as toolkit:
                for case in tree.cases:
                    await toolkit.call("find_code", {"query": case.text})
                    if rankers:  # A short text is not read as a report.
                        ranker = rankers.pop()
                        of_files.append(file_example(tree, case, ranker, weight))
                        of_lines += line_examples(tree, case, ranker, weight)
    return of_files, of_lines


def file_example(tree, case, ranker, weight):
    best, corpus = ranker.ranked_files()[:CANDIDATES], ranker.corpus
    answers = np.array([corpus.paths[file] in case.hunks for file in best], bool)
    # A commit also changes what is generated from the files that it mends.
    is_made = (corpus.files["kind"][best] == FileKind.GENERATED) | (corpus.is_copy[best] > 0)
    offset = sum(report_ranking.WEIGHTS[name] * ranker.signals[name][best] for name in SET_BY_HAND)
    signals = {name: values[best] for name, values in ranker.signals.items()}
    return Example(tree.project, signals, answers & ~(is_made & (tree.source == COMMITS)), weight, offset)


def line_examples(tree, case, ranker, weight):
    """Make an example of each changed file among the best, from a sample of its lines. A hunk of imports is no aim."""
    corpus, chance = ranker.corpus, np.random.default_rng(0)
    files = np.array([each for each in ranker.ranked_files()[:30] if case.hunks.get(corpus.paths[each])], int)
    lines = line_ranking.LineRanker(ranker, files)
    for file in files.tolist():
        roles = corpus.roles[corpus.first_lines[file] :][: corpus.files["line_count"][file]]
        answers = np.zeros(len(roles), bool)
        for first, last in case.hunks[corpus.paths[file]]:
            answers[first - 1 : last] |= LineRole.IMPORT not in roles[first - 1 : last]
        parts = [chance.permutation(np.flatnonzero(answers == each)) for each in (True, False)]
        if all(map(len, parts)):
            drawn = np.concatenate([each[:LINES_DRAWN] for each in parts])
            offset = np.concatenate(
                [np.full(len(each), np.log(max(1, len(each) / LINES_DRAWN)))[:LINES_DRAWN] for each in parts]
            )
            text = (tree.root / corpus.paths[file]).read_text(errors="replace")
            signals = {name: values[drawn] for name, values in lines.signals(file, text).items()}
            yield Example(tree.project, signals, answers[drawn], weight / len(files), offset)


def fitted_names(weights, dropped=None):
    return [name for name in weights if name not in (dropped, *SET_BY_HAND)]


def likelihoods(own, names):
    """The log of the probability of each example's answers, under weights fitted without its project."""
    by_group, found = fit(own, names)[1], []
    for each in own:
        odds = np.exp(each.scores(by_group[each.group]) + each.offset)
        found.append(np.log(max(1e-3, odds[each.answers].sum() / (odds.sum() or 1))))
    return np.array(found)


async def report_fit(trees, settings):
    weights = []
    for own, in_use in zip(await examples(trees, settings), (report_ranking, line_ranking), strict=True):
        overall, by_group = fit(own, fitted_names(in_use.WEIGHTS))
        print_weights(overall, in_use.WEIGHTS)
        weights.append(by_group | {None: overall})
    print("With each project left out of the fit:")
    await quality(trees, settings, weights)


async def report_ablation(trees, settings):
    """Print what each part adds in log-likelihood. Ranks are too coarse for one of many overlapping signals."""
    sources, both = {tree.project: tree.source for tree in trees}, await examples(trees, settings)
    for own, in_use in zip(both[::-1], (line_ranking, report_ranking), strict=True):
        kinds = np.array([sources[each.group] for each in own])
        columns = {each: kinds == each for each in (ISSUES, RELEASES, COMMITS) if each in kinds}
        full = likelihoods(own, fitted_names(in_use.WEIGHTS))
        print_header(columns)
        for name in fitted_names(in_use.WEIGHTS):
            print_worth(name, full, likelihoods(own, fitted_names(in_use.WEIGHTS, name)), columns)
    for part in REPORT_PARTS:
        with without(part):
            changed = (await examples(trees, settings))[0]
        print_worth(part, full, likelihoods(changed, fitted_names(report_ranking.WEIGHTS)), columns)


def write_filler(trees):
    """A term's share is the median over the projects, so that no project's own words count."""
    terms = defaultdict(list)
    for tree in (each for each in trees if each.source != COMMITS):
        terms[tree.project] += (report.parse_report(case.text).terms.keys() for case in tree.cases)
    counts = [
        (Counter(term for each in own for term in each), len(own))
        for own in terms.values()
        if len(own) >= MIN_FILLER_REPORTS
    ]
    by_share = defaultdict(list)
    for term in sorted(set().union(*(each for each, _ in counts))):
        if (share := median(each[term] / total for each, total in counts)) >= MIN_FILLER_SHARE:
            by_share[f"{share:.2f}"].append(term)
    file = Path(report.__file__).with_name("filler.txt")
    lines = [
        file.read_text().partition("\n")[0],
        *(f"{share} {' '.join(own)}" for share, own in sorted(by_share.items())[::-1]),
    ]
    file.write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "fit", "ablate", "filler"])
    for name in ("folder", "clones", "issues", "releases"):
        parser.add_argument(name, type=lambda each: Path(each).resolve())
    parser.add_argument("--real", action="store_true", help="leave out the commits")
    parser.add_argument("--shortlist", action="store_true", help="treat every tree as too large to index")
    options = parser.parse_args()
    folder, clones = options.folder, options.clones
    trees = [*issue_trees(folder, clones, options.issues), *release_trees(folder, options.releases)]
    trees += [] if options.real else commit_trees(folder, clones)
    if options.measure == "filler":
        write_filler(trees)
        return
    measure = {"quality": quality, "fit": report_fit, "ablate": report_ablation}[options.measure]
    with ExitStack() as stack:
        if options.shortlist:
            for module in ("selection", "finder"):
                stack.enter_context(patch(f"nearfar.code.find.{module}.MAX_INDEXED_FILES", 0))
        # The store would drop the indexes of so many trees between two passes.
        stack.enter_context(patch("nearfar.runtime.store.DiskStore._stay_in_limit"))
        asyncio.run(measure(trees, nearfar.Settings(cache_dir=folder / "cache", timeout=300)))


if __name__ == "__main__":
    main()
