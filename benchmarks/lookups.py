"""Quality and speed of `web_fetch` with a `query`.

    lookups.py quality DOCS   what it costs to answer a question with `query`, and by reading from the top
    lookups.py fit DOCS       fit the weights, and score them with each site left out of the fit
    lookups.py ablate DOCS    what each signal, constant and word list adds to that score

DOCS is a folder such as /usr/share/doc, with these Debian packages' documentation: python3.11-doc, postgresql-doc-15,
python-django-doc, git-doc, libcommons-lang3-java-doc, apache2-doc, sqlite3-doc, bash-doc and mkdocs-doc. Questions on a
page that is absent are skipped.

The questions in questions/ are model-labelled. Each has a few words of the passage that answers it, or a list of such.
`fit` and `ablate` add queries for the names that those pages define, which they take from the pages' markup.
"""

import argparse
import asyncio
import json
import re
import tempfile
import threading
import time
from collections import Counter, defaultdict
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean, median
from string import punctuation
from unittest.mock import patch

from nearfar import Settings, Toolkit
from nearfar.permissions.redaction import Redactor

QUESTIONS = Path(__file__).parent / "questions"
LONG_PAGE = "python3.11/html/library/os.html"
REPEATS = 50
BUDGETS = (750, 1_500, 3_000, 6_000)
CANDIDATES = 200
LABEL_CHARS = 60
NOT_FITTED_ON = ("held_out", "unseen")
MARKUP_WEIGHT = 0.1
"""Of a query that is made from markup. They are many and alike, and would otherwise dominate the fit."""
NAMES_PER_PAGE = 30
MEDIA = {".html": ("html", "text/html"), ".pdf": ("pdf", "application/pdf"), ".txt": ("text", "text/plain")}
# Where documentation generators put a term, and from there its description.
DEFINITIONS = {
    "//dt": "following-sibling::dd[1][not(p)] | following-sibling::dd[1]/p[1]",
    "//td/p[1]/code[@class='function']": "../following-sibling::p[not(@class)]",
    "//section[@class='detail']/h3": "../div[@class='block']",
    "//div[@class='directive-section']/h2/a[1]": "../../p",
    "//p[preceding-sibling::*[1][self::a[@name]]]/b[1]": "../following-sibling::*[1]",
}
# `-p`, `--jobs`, `core.editor`, `\\copy`, `ON CONFLICT`, or the name in `PRAGMA schema.name`.
TERM = re.compile(r"^(?!PRAGMA)[A-Z]{2,}(?: [A-Z]{2,})+\b|^[-\\]*\w[\w.-]*(?<!\.)(?=$|[=(,]| [(<\[])|(?<=schema\.)\w+")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def letters(markdown):
    """Equal for two spellings of one passage."""
    return re.sub(r"\]\([^\s)]*\)|[\W_]", "", markdown).lower()


def written_questions(docs):
    files = sorted(QUESTIONS.glob("*.jsonl"))
    questions = [
        json.loads(line) | {"set": file.stem} for file in files for line in file.read_text("utf-8").splitlines()
    ]
    return [each for each in questions if (docs / each["page"]).exists()]


def answers(question):
    return [*map(letters, [question["answer"]] if isinstance(question["answer"], str) else question["answer"])]


async def read_from_top(fetch, wanted):
    """The calls and characters up to the page that completes the answer."""
    calls, chars, start, before = 0, 0, 0, ""
    while start is not None:
        result = await fetch(start_index=start)
        calls, chars, start = calls + 1, chars + len(result.text), result.data["next_index"]
        page = letters(result.data["content"])
        if any(answer in before + page for answer in wanted):
            break
        before = page
    return calls, chars


async def cost_of(question, fetch):
    """Whether one query answered; its calls and characters, with paging after a miss; and those of paging alone."""
    wanted, result = answers(question), await fetch(query=question["query"])
    calls, chars = await read_from_top(fetch, wanted)
    missed = not any(answer in letters(result.data["content"]) for answer in wanted)
    return not missed, 1 + missed * calls, len(result.text) + missed * chars, calls, chars


async def report_questions(docs, fetcher):
    print("| Questions | Number | In one call | Calls | Characters | Calls from the top | Characters from the top |")
    print("|---|---|---|---|---|---|---|")
    costs = defaultdict(list)
    for question in written_questions(docs):
        costs[f"{question['set']}, {question['kind']}"].append(await cost_of(question, fetcher(question["page"])))
    for group, rows in costs.items():
        answered, calls, chars, top_calls, top_chars = map(mean, zip(*rows, strict=True))
        print(
            f"| {group} | {len(rows)} | {answered:.0%} | {calls:.2f} | {chars:,.0f} "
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


async def measure(docs, host, cache_dir):
    async with Toolkit(allow=[f"web_fetch({host})"], settings=Settings(cache_dir=cache_dir)) as toolkit:

        def fetcher(page):
            async def fetch(**arguments):
                result = await toolkit.call("web_fetch", {"url": f"http://{host}/{page}", **arguments})
                if not result.ok:
                    raise SystemExit(result.text[:300])
                return result

            return fetch

        await report_questions(docs, fetcher)
        await report_repeats(fetcher)


def defined_names(docs, page):
    """Queries for the terms that an HTML page defines once and mentions often, also asked of its text or PDF form."""
    import lxml.html

    def text(element):
        return " ".join(element.text_content().split())

    root, found = lxml.html.parse(docs / page).getroot(), []
    for term_path, description_path in DEFINITIONS.items():
        for term in root.xpath(term_path):
            parts, name = term.get("id", "").split("."), TERM.search(text(term))
            is_api = "sig" in term.classes or (len(parts) > 1 and parts[-1] in text(term))
            # An API's entry is asked for by its last part, its last two, or its whole name.
            name = ".".join(parts[-(1 + len(found) % 4) :]) if is_api else name and name[0]
            if name and (description := term.xpath(description_path)):
                found.append((name, parts[-1] if is_api else name, text(description[0]).split()))
    whole, counts = text(root), Counter(end for _, end, _ in found)
    found = [
        each
        for each in found
        if len(each[2]) > 9 and whole.count(each[1]) > 2 and (counts[each[1]] == 1 or each[0] != each[1])
    ]
    stem = page.removesuffix(".html")
    step = len(found) // NAMES_PER_PAGE + 1
    for place, (name, _, words) in enumerate(each for n, each in enumerate(found) if n % step == 0 or " " in each[0]):
        # Every third name gets the longest of the words that describe it, as in `os.walk directory`.
        query = f"{name} {max(words[:40], key=len).strip(punctuation)}" if place % 3 == 2 and " " not in name else name
        for each in (page, f"{stem}.txt", f"{stem}.pdf", f"{stem.replace('/html/', '/html/_sources/')}.rst.txt"):
            yield {"set": "markup", "page": each, "kind": "identifier", "query": query, "answer": " ".join(words[:9])}


def load(docs):
    """Each question with its converted page, that page's index, and which of its passages answer."""
    import numpy as np

    from nearfar.documents.conversion import convert
    from nearfar.documents.document import ConversionOptions, ReaderInput
    from nearfar.documents.lookup.index import PassageIndex

    @cache
    def converted(page):
        kind, content_type = MEDIA[Path(page).suffix]
        source = ReaderInput(
            (docs / page).read_bytes(), content_type, f"http://localhost/{page}", ConversionOptions(), Redactor((), {})
        )
        sections = convert(source, kind)
        index = PassageIndex(sections)
        texts = [letters(sections.document.text[passage.start : passage.end]) for passage in index.passages]
        return sections, index, "".join(texts), np.cumsum([*map(len, texts)])

    questions = written_questions(docs)
    pages = sorted({each["page"] for each in questions if each["page"].endswith(".html")})
    questions += [each for page in pages for each in defined_names(docs, page) if (docs / each["page"]).exists()]
    for question in questions:
        sections, index, text, ends = converted(question["page"])
        middles = [sum(found.span()) // 2 for answer in answers(question) for found in re.finditer(answer, text)]
        is_answer = np.isin(np.arange(len(ends)), ends.searchsorted(middles, "right"))
        if len(middles) == 1 or question["set"] != "markup":
            yield question | {"sections": sections, "index": index, "is_answer": is_answer}


def cross_validate(questions, dropped=None):
    """The weights fitted on all the sites, and which BUDGETS hold each answer under weights fitted without its own."""
    import numpy as np
    from ablation import Example, fit

    from nearfar.documents.lookup.excerpts import pack
    from nearfar.documents.lookup.ranking import WEIGHTS, PassageRanker

    rankers, examples = (
        [PassageRanker.of_document(each["query"], each["index"], each["sections"]) for each in questions],
        [],
    )
    for each, ranker in zip(questions, rankers, strict=True):
        best = ranker.rank().passages[:CANDIDATES]
        # A lone name is ranked without the weights.
        weight = (" " in each["query"] and each["set"] not in NOT_FITTED_ON) * (
            MARKUP_WEIGHT if each["set"] == "markup" else 1
        )
        signals = {name: values[best] for name, values in ranker.signals().items()}
        # With this offset, a score is the odds for each character, since a long passage takes more of the reply.
        offset = np.log(each["index"].ends - each["index"].starts + LABEL_CHARS)[best]
        examples.append(Example(each["page"].partition("/")[0], signals, each["is_answer"][best], weight, offset))
    weights, by_group = fit(examples, [name for name in WEIGHTS if name != dropped])
    answered = []
    for each, ranker, example in zip(questions, rankers, examples, strict=True):
        with patch.dict(WEIGHTS, by_group[example.group], clear=True):
            ranked = ranker.rank().passages
        replies = [pack(ranked, each["index"], each["sections"], budget).shown() for budget in BUDGETS]
        answered.append([any(answer in letters(reply) for answer in answers(each)) for reply in replies])
    return weights, np.array(answered)


def report_fit(questions):
    from ablation import print_weights

    from nearfar.documents.lookup.ranking import WEIGHTS

    weights, answered = cross_validate(questions)
    print(f"answered within {BUDGETS} characters, with each site left out of the fit")
    groups = [f"{each['set']}, {each['kind']}" for each in questions]
    for group in sorted(set(groups)):
        rows = answered[[each == group for each in groups]]
        print(f"{group:22}{len(rows):5}", *(f"{share:.1%}" for share in rows.mean(axis=0)))
    print_weights(weights, WEIGHTS)


def report_ablation(questions):
    from ablation import NAME_PARTS, PAGE_PARTS, SHARED_PARTS, print_header, print_worth, without

    from nearfar.documents.lookup.ranking import WEIGHTS

    kinds = [
        "Names" if each["kind"] == "identifier" else "Tuning" if each["set"] == "tuning" else "Others"
        for each in questions
    ]
    columns = {kind: [each == kind for each in kinds] for kind in ("Tuning", "Others", "Names")}
    full = cross_validate(questions)[1].mean(axis=1)
    print_header(columns)
    for name in WEIGHTS:
        print_worth(name, full, cross_validate(questions, dropped=name)[1].mean(axis=1), columns)
    for part in SHARED_PARTS | PAGE_PARTS | NAME_PARTS:
        with without(part):
            print_worth(part, full, cross_validate(questions)[1].mean(axis=1), columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "fit", "ablate"])
    parser.add_argument("docs", type=Path)
    docs = (options := parser.parse_args()).docs
    if options.measure != "quality":
        (report_fit if options.measure == "fit" else report_ablation)(list(load(docs)))
        return
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=docs)) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        asyncio.run(measure(docs, f"127.0.0.1:{server.server_port}", folder))
        server.shutdown()


if __name__ == "__main__":
    main()
