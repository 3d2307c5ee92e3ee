"""Compare nearfar's main-content extraction with trafilatura's, on public labelled pages.

    python -m benchmarks.extraction WCXB/test ARTICLES STRINGS                  the shipped model
    python -m benchmarks.extraction WCXB/dev ARTICLES STRINGS --cross-validate  models that never saw the page's site

WCXB pages are scored by F1 over words, news pages by F1 over runs of four words, and trafilatura's own pages by F1 over
their labelled strings, as their authors score them.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, harmonic_mean

import turbohtml
from markdown_it import MarkdownIt

import nearfar
from nearfar.documents.html import convert_html
from nearfar.documents.html.selecting.model import ContentModel
from nearfar.documents.repeats import RepeatedLinks
from training.datasets import read_pages
from training.examples import example_of
from training.fit import fit_model, fold_of
from training.labels import bare

FOLDS = 5
RENDERER = MarkdownIt("commonmark").enable("table")


def with_nearfar(html, page):
    return nearfar.to_markdown(html, url=page.url or None)


def with_trafilatura(html, page):
    import trafilatura

    if page.kind == "strings":  # As its authors run it on these pages, whose labels count comments as clutter.
        return trafilatura.extract(html, include_comments=False) or ""
    return trafilatura.extract(html, url=page.url or None, output_format="markdown") or ""


def cross_validated(pages):
    """A converter that gives each page to a model trained without the page's site."""
    examples = [example for page in pages if (example := example_of(page))]
    models = [
        ContentModel(fit_model([example for example in examples if fold_of(example.page.site, FOLDS) != fold]))
        for fold in range(FOLDS)
    ]

    def convert(html, page):
        return RepeatedLinks(convert_html(html, url=page.url, model=models[fold_of(page.site, FOLDS)])).text()

    return convert


def squeezed(text):
    return re.sub(r"[\W_]+", "", text.lower())


def runs_of(text, length):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + length]) for at in range(len(words) - length + 1))


def source_code(pre):
    """A block's text with `<br>` and line elements as newlines, worked out apart from the converter under test."""
    pre.remove("button, script, style, svg")
    for line_break in pre.select("br"):
        line_break.replace_with(turbohtml.Text("\n"))
    for line in reversed(pre.select("div, p")):
        if not line.text.endswith("\n"):
            line.append(turbohtml.Text("\n"))
    return pre.text.strip("\n").rstrip()


def measure(page, html, markdown):
    """Yield (name, value) for each sample that this page gives."""
    shown = turbohtml.parse(RENDERER.render(markdown))
    if page.kind == "strings":
        text = bare(shown.text)
        yield from (("strings kept", bare(string) in text) for string in page.wanted)
        yield from (("strings leaked", bare(string) in text) for string in page.unwanted)
        return
    if page.kind == "news":
        got, wanted = runs_of(shown.text, 4), runs_of(page.content, 4)
        for name, whole in (("news precision", got), ("news recall", wanted)):
            if whole:
                yield name, (got & wanted).total() / whole.total()
        return
    got, wanted = runs_of(shown.text.lower(), 1), runs_of(page.content.lower(), 1)
    f1 = 2 * (got & wanted).total() / (got.total() + wanted.total()) if got or wanted else 1
    yield "WCXB F1", f1
    yield f"WCXB F1, {page.kind}", f1
    if page.kind not in ("documentation", "forum"):
        return
    source, content = turbohtml.parse(html), squeezed(page.content)
    listings = {pre.text.strip("\n").rstrip() for pre in shown.select("pre")}
    for code in {source_code(pre) for pre in source.select("pre")}:
        if len(key := squeezed(code)) >= 10 and not key.isdigit() and key in content:
            yield "code blocks exact", code in listings
    lines = set(map(squeezed, page.content.splitlines()))
    headings = "\n".join(squeezed(heading.text) for heading in shown.select("h1, h2, h3, h4, h5, h6"))
    for key in {squeezed(heading.text) for heading in source.select("h2, h3, h4, h5, h6")} & lines:
        if len(key) >= 4:
            yield "headings kept", key in headings


def compare(pages, converters):
    """The converters take turns on each page, so that a change in the machine's load touches them alike."""
    samples = {name: defaultdict(list) for name in converters}
    for convert in converters.values():
        for page in pages[:3]:  # Imports and loading the model are no part of a page's cost.
            convert(page.html(), page)
    for page in pages:
        html = page.html()
        for name, convert in converters.items():
            start = time.process_time()
            markdown = convert(html, page)
            samples[name]["CPU ms a page"].append(1000 * (time.process_time() - start))
            for measured, value in measure(page, html, markdown):
                samples[name][measured].append(value)
    means = {name: {measured: fmean(values) for measured, values in found.items()} for name, found in samples.items()}
    for name, scores in means.items():
        if kept := samples[name].get("strings kept"):
            scores["strings F1"] = 2 * sum(kept) / (len(kept) + sum(kept) + sum(samples[name]["strings leaked"]))
        if "news precision" in scores:
            scores["news F1"] = harmonic_mean([scores.pop("news precision"), scores.pop("news recall")])
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="labelled pages; see docs/extraction.md")
    parser.add_argument("--cross-validate", action="store_true", help=f"train {FOLDS} models, in folds by site")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="score only every Nth page")
    parser.add_argument("--alone", action="store_true", help="leave trafilatura out")
    arguments = parser.parse_args()
    pages = [page for folder in arguments.folders for page in read_pages(folder)]
    converters = {"nearfar": cross_validated(pages) if arguments.cross_validate else with_nearfar}
    if not arguments.alone:
        converters["trafilatura"] = with_trafilatura
    means = compare(pages[:: arguments.every], converters)
    print(f"{'':26}" + "".join(f"{name:>13}" for name in means))
    for measured in sorted(means["nearfar"]):
        print(f"{measured:26}" + "".join(f"{scores.get(measured, 0):13.3f}" for scores in means.values()))
    if not arguments.cross_validate:
        print("Scores on pages that the shipped model was trained on flatter it; use --cross-validate for those.")


if __name__ == "__main__":
    main()
