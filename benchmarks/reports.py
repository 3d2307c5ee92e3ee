"""From a bug report to the file that its fix changed, with `find_code`.

    reports.py quality FOLDER REPORTS   how often that file is among the first 1, 5 and 10, through the toolkit
    reports.py fit FOLDER REPORTS       fit the weights, and score them with each project left out of the fit
    reports.py ablate FOLDER REPORTS    what each signal and each rule for reading a report adds to that score

REPORTS is a JSON list of releases on PyPI, which may be compressed with xz:

    [{"release": "Django==4.2", "pip": ["--no-binary", "Django"], "issues": [{"issue": "...", "file": "..."}]}]

For other languages, the patches in some of Debian's source packages are added: each one's description stands for a
report. They need a `deb-src` entry in apt's sources. All is downloaded into FOLDER on the first run.
"""

import argparse
import asyncio
import json
import lzma
import re
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np
from ablation import REPORT_PARTS, Example, fit, print_header, print_weights, print_worth, without
from find_code import FETCH, PIP_DOWNLOAD, corpus_of

import nearfar
from nearfar.code.find.index import read_text
from nearfar.code.find.report import parse_report
from nearfar.code.find.report_ranking import WEIGHTS, Layout, ReportRanker
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.registry import language_of
from nearfar.permissions.redaction import Redactor

DEBIAN_PACKAGES = ("curl", "glib2.0", "grub2", "libxml2", "netty", "openssh", "php-twig", "rails", "redis", "ruby3.1")
PATCHES = "Debian's patches"
PATCH_WEIGHT = 0.25
"""In the fit. A patch's description was written after the fix, so it is easier than a report."""
FULL_WEIGHT_REPORTS = 40
"""A project with more reports than this counts as the square root of their number, so that it does not dominate."""
CANDIDATES = 100
SET_BY_HAND = ("bare_trace", "copy")
CUTOFFS = (1, 5, 10)
# `From: someone`, `Signed-off-by: someone`, `Bug-Debian: https://...`.
PATCH_FIELD = re.compile(
    r"(?im)^ *(?:From|Date|Author|Origin|Bug[\w-]*|Forwarded|Last-Update|[\w-]+-by|Applied-Upstream|MIME-Version"
    r"|Content-[\w-]+|commit|\(cherry picked)\b.*\n"
)


def only_folder(folder):
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 else folder


def releases(folder, listed):
    """Yield the project, root and reports of each release, which is downloaded if need be."""
    for release in json.loads(lzma.decompress(listed.read_bytes()) if listed.suffix == ".xz" else listed.read_bytes()):
        home = folder / release["release"].replace("==", "-")
        if not (home / "src").exists():
            subprocess.run([*PIP_DOWNLOAD, "--dest", home, *release["pip"], release["release"]], check=True)
            archive = next(home.iterdir())
            shutil.unpack_archive(archive, home / "src", "zip" if archive.suffix == ".whl" else None)
        reports = [(each["issue"], [each["file"]]) for each in release["issues"]]
        yield release["release"].partition("==")[0], only_folder(home / "src"), reports
    for package in DEBIAN_PACKAGES:
        if not (home := folder / package).exists():
            home.mkdir()
            subprocess.run([*FETCH["debian-source"], package], cwd=home, check=True)
            shutil.unpack_archive(next(home.glob("*.orig.tar.?z")), home / "src")
            shutil.unpack_archive(next(home.glob("*.debian.tar.xz")), home)
        root = only_folder(home / "src")
        reports = [*patch_reports(home / "debian/patches", root)]
        yield package, root, reports[:: len(reports) // 45 + 1]


def patch_reports(folder, root):
    """The description and the files of each patch that has 18 words or more, and changes one or two source files."""
    for text in (file.read_text(errors="replace") for file in sorted(folder.rglob("*")) if file.is_file()):
        header = PATCH_FIELD.sub("", re.split(r"(?m)^(?:---|diff |Index: )", text)[0])
        header = re.sub(r"(?m)^ *(?:Subject|Description): *(?:\[PATCH[^\]]*\] *)?|^ (?=\S)", "", header).strip()
        changed = dict.fromkeys(re.findall(r"(?m)^\+\+\+ [^/\s]+/(\S+)", text))
        files = [each for each in changed if file_kind(each) is FileKind.SOURCE and language_of(each).grammar]
        files = [each for each in files if (root / each).is_file() and not each.endswith(".gemspec")]
        if 1 <= len(files) <= 2 and len(header.split()) >= 18:
            yield header, files


def print_ranks(projects, ranks):
    groups = defaultdict(list)
    for project, rank in zip(projects, ranks, strict=True):
        for group in [PATCHES] if project in DEBIAN_PACKAGES else ["All reports", project]:
            groups[group].append(rank)
    for group, own in groups.items():
        print(f"{group:18}{len(own):4}", *(f"{mean(rank <= k for rank in own):.1%}" for k in CUTOFFS))


async def quality(listed, settings):
    projects, ranks, seconds, sizes = [], [], defaultdict(list), []
    for project, root, reports in listed:
        async with nearfar.Toolkit(root, settings=settings) as toolkit:
            for number, (text, files) in enumerate(reports):
                started = time.process_time()
                result = await toolkit.call("find_code", {"query": text})
                seconds[project] += [time.process_time() - started] if number else []
                is_answer = [hit["path"] in files for hit in result.data.get("results", [])]
                ranks.append(is_answer.index(True) + 1 if any(is_answer) else 99)
                projects.append(project)
                sizes.append(len(result.text))
    print_ranks(projects, ranks)
    print(f"characters in a reply: median {median(sizes):,.0f}, most {max(sizes):,}")
    for project, times in seconds.items():
        print(f"CPU-ms for a later call on {project}: median {median(times) * 1000:.0f}, most {max(times) * 1000:.0f}")


def text_of(root, path):
    found = read_text(root, path, Redactor((), {}))
    return found.text if found else ""


def examples(loaded):
    counts = Counter(project for project, _, reports, _, _ in loaded for _ in reports)
    for project, root, reports, corpus, layout in loaded:
        weight = min(1, (FULL_WEIGHT_REPORTS / counts[project]) ** 0.5)
        for text, files in reports:
            ranker = ReportRanker(corpus, layout, parse_report(text), partial(text_of, root))
            best = ranker.ranked_files()[:CANDIDATES]
            yield Example(
                project,
                {name: values[best] for name, values in ranker.signals.items()},
                np.array([corpus.paths[file] in files for file in best], bool),
                weight * (PATCH_WEIGHT if project in DEBIAN_PACKAGES else 1),
                offset=sum(WEIGHTS[name] * ranker.signals[name][best] for name in SET_BY_HAND),
            )


def cross_validate(examples, dropped=None):
    """The weights fitted on all the projects. Then, under weights fitted without its own project, each answer's rank,
    and the log of the probability that a softmax over the scores gives it."""
    weights, by_group = fit(examples, [name for name in WEIGHTS if name not in (dropped, *SET_BY_HAND)])
    ranks, likelihoods = [], []
    for each in examples:
        scores = each.scores(by_group[each.group]) + each.offset
        is_answer = each.answers[(-scores).argsort(kind="stable")]
        ranks.append(int(is_answer.argmax()) + 1 if is_answer.any() else 99)
        likelihoods.append(np.log(max(1e-3, np.exp(scores)[each.answers].sum() / np.exp(scores).sum())))
    return weights, ranks, np.array(likelihoods)


def report_ablation(loaded):
    """Print what each part adds in log-likelihood. Ranks are too coarse for one of many overlapping signals."""
    full = [*examples(loaded)]
    is_patch = np.array([each.group in DEBIAN_PACKAGES for each in full])
    columns, scores = {"Reports": ~is_patch, PATCHES: is_patch}, cross_validate(full)[2]
    print_header(columns)
    for name in (name for name in WEIGHTS if name not in SET_BY_HAND):
        print_worth(name, scores, cross_validate(full, dropped=name)[2], columns)
    for part in REPORT_PARTS:
        with without(part):
            print_worth(part, scores, cross_validate([*examples(loaded)])[2], columns)


async def load(listed, settings):
    corpora = [(each, await corpus_of(each[1], settings)) for each in listed]
    return [(*each, corpus, Layout(corpus)) for each, corpus in corpora]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "fit", "ablate"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--shortlist", action="store_true", help="treat every tree as too large to index")
    options = parser.parse_args()
    listed = releases(options.folder.resolve(), options.reports)
    settings = nearfar.Settings(cache_dir=options.folder.resolve() / "cache", timeout=300)
    if options.measure == "quality":
        with patch("nearfar.code.find.selection.MAX_INDEXED_FILES", 0 if options.shortlist else 10**9):
            asyncio.run(quality(listed, settings))
    elif options.measure == "ablate":
        report_ablation(asyncio.run(load(listed, settings)))
    else:
        full = [*examples(asyncio.run(load(listed, settings)))]
        weights, ranks, _ = cross_validate(full)
        print(f"among the first {CUTOFFS}, with each project left out of the fit")
        print_ranks([each.group for each in full], ranks)
        print_weights(weights, WEIGHTS)


if __name__ == "__main__":
    main()
