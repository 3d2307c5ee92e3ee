"""Every signal, constant and word list earns its place: each has a case here that is answered only with it.

In each case the right answer comes last in the order of paths or passages, so a tie is a miss.
"""

import runpy
from pathlib import Path
from unittest.mock import patch

import pytest
from calling import call
from loopback import Reply, serve

from nearfar.code.find import ranking as code_ranking
from nearfar.code.find import report_ranking
from nearfar.documents.lookup import ranking as page_ranking

ABLATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/ablation.py"))
PADDING = "pad = 1\n" * 60
PROSE = "Gardens, rivers and weather fill these lines. " * 6


def pair(wrong, right):
    return {"a.py": wrong, "z.py": right}


# A query, and files of which the last answers it.
CODE_CASES = {
    "text": ("kiln glaze", pair("use(kiln)\n" * 2 + PADDING, "use(kiln)\n" * 2)),
    "lines": ("kiln glaze", pair("use(kiln)\nuse(glaze)\n", "use(kiln, glaze)\nuse()\n")),
    "definition": ("kiln glaze", pair("use(kiln_glaze)\n", "def kiln_glaze(): ...\n")),
    "path": ("kiln glaze", {"a.py": "use(kiln, glaze)\n" * 9, "kiln.py": "use(glaze)\n" * 9}),
    "introduction": ("kiln glaze", pair("use(kiln)\n", "# The kiln\n")),
    "defines_query": ("Kiln", pair("def kiln(): ...\nuse(Kiln, Kiln)\n", "class Kiln: ...\n")),
    "defines_name": ("slow fireKiln runs", pair("def kiln_fire(firekiln): ...\n", "def fireKiln(x): ...\n")),
    "defines_owner": ("Kiln.fire", pair("class Kilns:\n  def fire(): ...\n", "class Kiln:\n  def fire(): ...\n")),
    "not_source": ("kiln glaze", {"a_test.py": "use(kiln)\n", "z.py": "use(kiln)\n"}),
    "peripheral": ("kiln glaze", {"v1/a.py": "use(kiln)\n", "v2/a.py": "use(kiln)\n"}),
    "depth": ("kiln glaze", {"a/a.py": "use(kiln)\n", "z.py": "use(kiln)\n"}),
    "copy": ("Kiln", {"kiln.d.ts": "export class Kiln {}\n", "kiln.js": "export const Kiln = make();\n"}),
    "ranking.query.STOP_WORDS": ("where is the kiln", pair("use(where, the)\n", "use(kiln)\n")),
    "ranking.query.SYNONYM": ("erase kiln", pair("use(kiln, pad)\n", "use(kiln, delete)\n")),
    "ranking.query.VARIANT": ("kiln context", pair("use(kiln, pad)\n", "use(kiln, ctx)\n")),
    "ranking.query._thesaurus": ("kiln context", pair("use(kiln, pad)\n", "use(kiln, ctx)\n")),
    "ranking.query._agent_forms": ("kiln painting", pair("use(kiln, pad)\n", "use(kiln, painter)\n")),
    "ranking.query.PREFIX": ("kiln porcelain", pair("use(kiln, pad)\n", "use(kiln, porc)\n")),
    "ranking.query.COMPOUND": ("kiln mug shelf", pair("use(kiln, pad)\n", "use(kiln, mugshelf)\n")),
    "ranking.bm25.LENGTH_EFFECT": ("kiln glaze", pair("use(kiln)\n" + PADDING, "use(kiln)\n")),
    "code.find.ranking.K1": ("kiln glaze", pair("use(kiln)\n" * 3 + PADDING, "use(kiln)\n" * 2)),
    "code.find.ranking.ASKED_FOR": ("kiln glaze spec", {"a.md": "use(kiln)\n", "zTest.js": "use(kiln)\n"}),
    "code.find.ranking.FUNCTION": ("Kiln", pair("def Kiln(): ...\n", "class Kiln: ...\n")),
    "code.find.ranking.VALUE": ("Kiln", pair("Kiln = make()\n", "def Kiln(): ...\n")),
    "code.find.ranking.DECLARATION": ("Kiln", {"a.rs": "impl Kiln {}\nuse(Kiln)\n", "z.rs": "fn Kiln() {}\n"}),
    "code.find.ranking.OTHER_CASE": ("Kiln", pair("class KILN: ...\n", "class Kiln: ...\n")),
    "code.find.ranking.INDENTED": ("Kiln", pair("  class Kiln: ...\n", "class Kiln: ...\n")),
    "code.find.corpus.PERIPHERAL_FOLDERS": ("kiln glaze", {"legacy/a.py": "use(kiln)\n", "z/a.py": "use(kiln)\n"}),
}

STORY = "We saw this twice last week, on two of our own machines, and nobody here can explain it at all."


def report(title, body=""):
    return f"{title}\n\n{STORY}\n{body}"


USE = "use(kiln)\n"
TRACE = '  File "/srv/z.py", line 1, in <module>'
REPORT_CASES = {
    "chunk": (
        report("Cracks", "The kiln and the glaze."),
        pair("def f(): kiln\ndef g(): glaze\n", "def f(): kiln, glaze\ndef g(): ...\n"),
    ),
    "file": (
        report("Cracks", "The kiln and the glaze."),
        pair("def f(): kiln\ndef g(): pad\n", "def f(): kiln\ndef g(): kiln\n"),
    ),
    "defined_words": (report("Cracks", "The kiln."), pair("def pad(kiln): ...\n", "def kiln(pad): ...\n")),
    "file_name": (report("Cracks", "The kiln."), {"a.py": USE, "kiln.py": USE}),
    "title": (report("Context", "The kiln."), pair("use(kiln, pad)\n", "use(kiln, ctx)\n")),
    "title_definition": (report("Kiln"), pair("def kiln_pad(): use\n", "def kiln(): use, pad, padded\n")),
    "title_path": (report("Kiln cracks", "It is in a.oven.heat."), {"a/oven.py": USE * 30, "kiln/oven.py": USE * 30}),
    "defines": (report("Cracks", "In `Kiln`."), pair("class KILN: ...\n", "class Kiln: ...\n")),
    "named": (report("Kiln", "See https://example.com/blob/main/z.py#L1"), pair(USE, USE)),
    "module": (report("Kiln", "It is in z.oven.heat."), {"a/oven.py": USE, "z/oven.py": USE}),
    "frame": (report("Kiln", TRACE.replace("z.py", "z/oven.py")), {"a/oven.py": USE, "z/oven.py": USE}),
    "bare_trace": (f"Traceback (most recent call last):\n{TRACE}\nKeyError: the kiln is too cold", pair(USE, "pad\n")),
    "message": (
        report("Cracks", "It says 'kiln cooled before glaze melted fully'."),
        pair("# fully melted glaze before cooled kiln\n", "# kiln cooled before glaze melted fully\n"),
    ),
    "folder": (report("Kiln"), {"a/a.py": USE, "z/z.py": "use(kiln, pad)\n", "z/y.py": USE}),
    "size": (report("Kiln"), pair("def f(): kiln\ndef g(): pad, pad\n", "def f(): kiln\ndef g(): ...\ndef h(): ...\n")),
    "not_source": (report("Kiln"), {"a_test.py": USE, "z.py": USE}),
    "copy": (report("Kiln"), {"a.d.ts": USE, "a.js": USE}),
    "code.find.report._TEMPLATE": (
        report("Cracks", "<!-- Attach a screenshot -->\nA kiln."),
        pair("use(screenshot)\n", USE),
    ),
}


def page(*sections):
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections)


def after_wrong(wrong, right):
    return page(("One", wrong), ("Two", PROSE), ("Three", right))


# A query, and a page on which the best passage must hold the word RIGHT.
PAGE_CASES = {
    "passage": ("glaze kiln", "\n\n".join([f"A kiln. {PROSE}", PROSE, PROSE, f"RIGHT kiln glaze. {PROSE}"])),
    "neighbour": (
        "kiln glaze",
        "\n\n".join(
            [
                f"WRONG kiln. {PROSE}",
                PROSE,
                f"RIGHT kiln. {PROSE}",
                f"A glaze. {PROSE}",
                *[PROSE, f"A glaze. {PROSE}"] * 4,
            ]
        ),
    ),
    "code": ("kiln glaze", after_wrong("```\nWRONG kiln glaze\n```", "RIGHT kiln glaze.")),
    "section": (
        "kiln glaze",
        after_wrong(f"WRONG kiln. {PROSE}", "\n\n".join([f"RIGHT kiln. {PROSE}", *[PROSE, f"A glaze. {PROSE}"] * 3])),
    ),
    "headings": (
        "kiln glaze",
        "# Shelf\n\nA kiln.\n\n## One\n\nWRONG glaze.\n\n"
        + f"# Kiln\n\n{PROSE}\n\n## Two\n\nRIGHT glaze.\n\n"
        + page(*[("End", f"A kiln. {PROSE}")] * 5),
    ),
    "name": ("kiln_heat glaze", after_wrong("WRONG kiln_heat glaze.", "- kiln_heat: RIGHT glaze.")),
    "documents.lookup.ranking.K1": (
        "glaze kiln",
        after_wrong(f"WRONG kiln, glaze. {PROSE}", f"RIGHT{' kiln, glaze,' * 12}.\n\n```\nx\n```"),
    ),
    "documents.lookup.ranking.MAX_PHRASE_WORDS": (
        "ON FIRE",
        after_wrong("WRONG fire, fire.", f"- ON FIRE: RIGHT. {PROSE}"),
    ),
    "documents.lookup.names.ANCHOR": (
        "kiln_heat",
        '<h2>kiln_heat</h2><p>WRONG.</p><h2 id="kiln_heat">Heating</h2><p>RIGHT.</p>',
    ),
    "documents.lookup.names.TITLE": ("kiln_heat", after_wrong("- kiln_heat: WRONG.", "### kiln_heat\n\nRIGHT.")),
    "documents.lookup.names.DECLARED": ("kiln_heat", after_wrong("Set kiln_heat.", "```\ndef kiln_heat(RIGHT):\n```")),
    "documents.lookup.names.LINE_START": ("kiln_heat", after_wrong("Set kiln_heat.", "- kiln_heat: RIGHT.")),
    "documents.lookup.names.IN_TITLE": (
        "kiln_heat",
        after_wrong("Set kiln_heat.", "### Tuning the kiln_heat well\n\nRIGHT."),
    ),
    "documents.lookup.names.MENTION": ("kiln_heat", after_wrong("Set kilnHeat.", "Set the RIGHT kiln_heat.")),
    "documents.lookup.names.OTHER_OWNER": ("Kiln.open", "# Tin\n\n## open\n\nWRONG.\n\n# Kiln\n\n## open\n\nRIGHT."),
    "documents.lookup.names.FADING_CHARS": (
        "kiln_heat",
        page(("kiln_heat", "\n\n".join(f"{n} {PROSE}" for n in range(9))), ("kiln_heat(x)", f"RIGHT. {PROSE}")),
    ),
    "documents.lookup.names.UNTITLED_CHARS": ("kiln_heat", f"kiln_heat: {PROSE} {PROSE}\n\nRIGHT. {PROSE}"),
    "documents.lookup.ranking._repeats_last": (
        "null kettles",
        page(*[("Overload", "The kettle may be null.")] * 60, ("Other", "A null kettle is RIGHT as an empty one.")),
    ),
}
# These decide what follows the best passage.
BEYOND_THE_FIRST = ("FADING_CHARS", "UNTITLED_CHARS", "_repeats_last")


async def comes_first(root, query):
    return (await call(root, "find_code", query=query)).data["results"][0]["path"]


def without(part, weights):
    return patch.dict(weights, {part: 0}) if part in weights else ABLATION["without"](part)


@pytest.mark.parametrize("part", [*code_ranking.WEIGHTS, *ABLATION["SHARED_PARTS"], *ABLATION["CODE_PARTS"]])
async def test_each_part_of_code_ranking_decides_a_case(write, part):
    query, files = CODE_CASES[part]
    assert await comes_first(write(files), query) == [*files][-1]
    with without(part, code_ranking.WEIGHTS):
        assert await comes_first(write(files), query) != [*files][-1]


@pytest.mark.parametrize("part", [*report_ranking.WEIGHTS, *ABLATION["REPORT_PARTS"]])
async def test_each_part_of_report_ranking_decides_a_case(write, part):
    query, files = REPORT_CASES[part]
    assert await comes_first(write(files), query) == [*files][-1]
    with without(part, report_ranking.WEIGHTS):
        assert await comes_first(write(files), query) != [*files][-1]


@pytest.mark.parametrize("part", [*page_ranking.WEIGHTS, *ABLATION["PAGE_PARTS"], *ABLATION["NAME_PARTS"]])
async def test_each_part_of_page_ranking_decides_a_case(tmp_path, part):
    query, body = PAGE_CASES[part]

    async def is_answered():
        with serve() as site:
            site.routes["/"] = Reply(body, "text/html" if body.startswith("<") else "text/markdown")
            arguments = {"url": site.url("/"), "query": query, "max_length": 1_500 if is_beyond else 400}
            passages = (await call(tmp_path, "web_fetch", rules={"allow": [site.rule]}, **arguments)).data["passages"]
        if is_beyond:
            return any("RIGHT" in passage["text"] for passage in passages)
        return "RIGHT" in passages[0]["text"] and "WRONG" not in passages[0]["text"]

    is_beyond = part.endswith(BEYOND_THE_FIRST)
    assert await is_answered()
    with without(part, page_ranking.WEIGHTS):
        assert not await is_answered()
