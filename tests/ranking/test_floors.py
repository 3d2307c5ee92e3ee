"""Every signal, constant and word list earns its place: each has a case here that is answered only with it.

In each case the right answer comes last in the order of paths or passages, so a tie is a miss.
"""

import runpy
from pathlib import Path
from unittest.mock import patch

import pytest
from calling import call
from loopback import Reply, serve
from repositories import Repo

from nearfar.code.find import line_ranking, report_ranking
from nearfar.code.find import ranking as code_ranking
from nearfar.documents.lookup import ranking as page_ranking

ABLATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/ablation.py"))
PADDING = "pad = 1\n" * 60
PROSE = "Gardens, rivers and weather fill these lines. " * 6


def pair(wrong, right):
    return {"a.py": wrong, "z.py": right}


# A query, and files of which the last answers it.
CODE_CASES = {
    "text": ("kiln glaze", pair("use(kiln)\n" * 2 + PADDING, "use(kiln)\n" * 2)),
    "lines": ("kiln oven glaze", pair("use(kiln)\nuse(glaze)\n", "use(kiln, glaze)\nuse()\n")),
    "pairs": ("kiln oven glaze", pair("use(kiln, glaze)\nuse(oven)\n", "use(kiln, oven)\nuse(glaze)\n")),
    "data": ("kiln glaze", {"a.json": "use(kiln)\n", "z.py": "use(kiln)\n"}),
    "header": ("kiln glaze", {"a/b.h": "use(kiln)\n", "z/b.c": "use(kiln)\n"}),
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
    "file_name": (report("Cracks", "The kiln."), {"a.py": USE, "kiln.py": USE}),
    "title": (report("Context", "The kiln."), pair("use(kiln, pad)\n", "use(kiln, ctx)\n")),
    "title_definition": (report("Kiln"), pair("def kiln_pad(): use\n", "def kiln(): use, pad, padded\n")),
    "path": (report("Cracks", "The kiln."), {"a/oven.py": USE, "kiln/oven.py": USE}),
    "pairs": (report("Cracks", "The kiln glaze."), pair("use(kiln)\nuse(glaze)\n", "use(kiln, glaze)\nuse()\n")),
    "owner": (report("Cracks", "In Kiln.fire."), pair("class Kiln: fire\n", "class Kiln:\n  def fire(): ...\n")),
    "option": (report("Cracks", "With --slow-kiln."), pair("use('kiln slow')\n", "use('slow-kiln')\n")),
    "neighbour": (report("Kiln"), {"a/_best.py": USE, "a/b/b.py": USE, "a/z.py": USE}),
    "comments": (report("Kiln"), pair(USE + "# pad\n", USE + "pad\n")),
    "auxiliary": (report("Kiln"), {"tools/a.py": USE, "work/a.py": USE}),
    "defines": (report("Cracks", "In `Kiln`."), pair("class KILN: ...\n", "class Kiln: ...\n")),
    "named": (report("Kiln", "See https://example.com/blob/main/z.py#L1"), pair(USE, USE)),
    "module": (report("Kiln", "It is in z.oven.heat."), {"a/oven.py": USE, "z/oven.py": USE}),
    "frame": (report("Kiln", TRACE.replace("z.py", "z/oven.py")), {"a/oven.py": USE, "z/oven.py": USE}),
    "bare_trace": (f"Traceback (most recent call last):\n{TRACE}\nKeyError: the kiln is too cold", pair(USE, "pad\n")),
    "message": (
        report("Cracks", "It says 'kiln cooled before glaze melted fully'."),
        pair("# fully melted glaze before cooled kiln\n", "# kiln cooled before glaze melted fully\n"),
    ),
    "not_source": (report("Kiln"), {"a_test.py": USE, "z.py": USE}),
    "copy": (report("Kiln"), {"a.d.ts": USE, "a.js": USE}),
    "code.find.report._TEMPLATE": (
        report("Cracks", "<!-- Attach a screenshot -->\nA kiln."),
        pair("use(screenshot)\n", USE),
    ),
    "code.find.report._ENVIRONMENT": (report("Cracks", "A kiln.\n- Browser: any"), pair("use(browser)\n", USE)),
    "code.find.report.FILLER": (report("Cracks", "An error.\nA kiln."), pair("use(error)\n", USE)),
}
# A query, and commits from the oldest, each with its message and the files that it changes. The first adds them all.
COMMIT_CASES = {
    "similar_commits": (report("Kiln cracks"), [("Mend cracks", ["z/z.py"]), ("Other", ["a/a.py"])]),
    "recent": (report("Kiln"), [("One", ["a/a.py"]), ("Two", ["z/z.py"])]),
    "churn": (report("Kiln"), [("One", ["a/a.py"]), ("Two", ["a/a.py", "z/z.py"])]),
    "changed_with": (report("Kiln"), [("One", ["_best.py", "z/z.py"]), ("Two", ["other.py", "a/a.py"])]),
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
    """The first file, apart from one that a case has only to lead the others."""
    results = (await call(root, "find_code", query=query)).data["results"]
    return next(each["path"] for each in results if not each["path"].endswith("best.py"))


def without(part, weights):
    return patch.dict(weights, {part: 0}) if part in weights else ABLATION["without"](part)


@pytest.mark.parametrize("part", [*code_ranking.WEIGHTS, *ABLATION["SHARED_PARTS"], *ABLATION["CODE_PARTS"]])
async def test_each_part_of_code_ranking_decides_a_case(write, part):
    query, files = CODE_CASES[part]
    assert await comes_first(write(files), query) == [*files][-1]
    with without(part, code_ranking.WEIGHTS):
        assert await comes_first(write(files), query) != [*files][-1]


@pytest.mark.parametrize("part", ABLATION["REPORT_PARTS"])
async def test_each_rule_for_reading_a_report_decides_a_case(write, part):
    query, files = REPORT_CASES[part]
    assert await comes_first(write(files), query) == [*files][-1]
    with ABLATION["without"](part):
        assert await comes_first(write(files), query) != [*files][-1]


@pytest.mark.parametrize("signal", report_ranking.WEIGHTS)
async def test_each_signal_for_a_report_decides_a_case_by_itself(write, tmp_path, signal):
    """These signals overlap too much for one to be missed, so each is tried without the others."""
    if signal in COMMIT_CASES:
        (query, commits), repo = COMMIT_CASES[signal], Repo(tmp_path)
        repo.commit("Start", files := {"_best.py": USE, "other.py": PADDING, "a/a.py": USE, "z/z.py": USE})
        for number, (message, paths) in enumerate(commits, 1):
            repo.commit(message, {path: files[path] + "\n" * number for path in paths})
    else:
        query, files = REPORT_CASES[signal]
        write(files)
    with patch.dict(report_ranking.WEIGHTS, {name: 0 for name in report_ranking.WEIGHTS if name != signal}):
        assert await comes_first(tmp_path, query) == [*files][-1]
        with without(signal, report_ranking.WEIGHTS):
            assert await comes_first(tmp_path, query) != [*files][-1]


@pytest.mark.parametrize("part", line_ranking.WEIGHTS)
async def test_each_signal_of_lines_is_at_work_where_it_should_be(write, part):
    query = report(
        "Kiln context", 'It is in `bake`, by the glaze.\n  File "a.rs", line 46\n  heat(oven, 900, degrees);'
    )
    pads = "pad();\n" * 12
    spots = {
        "imports": "use a::b;",
        "comments": "// pad",
        "near near_code around title chunk": "kiln(glaze);",
        "frame": "pad();",
        "title_forms": "pad(ctx);",
        "quoted": "heat(oven, 900, degrees);",
    }
    heads = {"function": "fn bake() {", "fit": "fn kiln() {", "type": "struct Pad {", "test": "#[test]\nfn pad() {"}
    text, lines = f"fn plain() {{\n{pads}", {}
    for names, line in [*spots.items(), *heads.items()]:
        lines |= dict.fromkeys(names.split(), text.count("\n") + 1)
        text += f"{'' if names in heads else 'fn other() {'}\n{line}\n{pads}}}\n"
    lines |= {"depth": 9, "frame": 45}
    with patch.object(line_ranking.LineRanker, "signals", autospec=True, side_effect=remembering(seen := [])):
        await call(write({"a.rs": text}), "find_code", query=query)
    assert seen[0][part][lines[part]] > seen[0][part][1]


def remembering(seen, signals=line_ranking.LineRanker.signals):
    return lambda *arguments: seen.append(signals(*arguments)) or seen[-1]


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
