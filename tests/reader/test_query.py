"""Asking a page for the passages that answer."""

import random

import pytest

FILLER = "<p>Plain padding sentences sit here, and they concern gardens, rivers and weather.</p>" * 40
CODE = "\n".join(f"step_{n} = knead(dough, {n})\n" for n in range(40))
ROWS = "".join(f"<tr><td>E{n:03}</td><td>Fault number {n} in the oven</td></tr>" for n in range(300))
MANUAL = f"""<main><h1>Bakery</h1>
<h2>Tips</h2>{"<p>Set core.ovenHeat early, as core.ovenHeat matters; see also --proof and Oven.open.</p>" * 30}{FILLER}
<h2>Settings</h2><dl>
  <dt>core.ovenHeatLimit</dt><dd>The highest heat allowed.</dd>
  <dt>core.ovenHeat</dt><dd><p>Degrees at which loaves bake.</p><p>Lower it for glass tins.</p></dd>
  <dt>shelf.&lt;name&gt;.height</dt><dd>How far up it sits.</dd>
  <dt>--proof-box</dt><dd>Uses the warm cupboard.</dd>
  <dt>-p &lt;minutes&gt;</dt><dt>--proof=&lt;minutes&gt;</dt><dd>How long dough rises.</dd>
  <dt>--[no-]steam</dt><dd>Adds water for a crust.</dd>
  <dt>-&gt;&gt;</dt><dd>Slides a loaf out.</dd>
  <dt>class Tin</dt><dd><dl><dt>open(force=False)</dt><dd>Lifts the lid.</dd></dl></dd>
  <dt>class Oven</dt><dd><dl><dt>open(force=False)</dt><dd>Swings the door.</dd></dl></dd></dl>
<h2>Storage</h2><h3>Recipes</h3>{FILLER}<p>Removing a directory also discards the recipes inside it.</p>{FILLER}
<h2>Kneading</h2><p>The sourdough routine runs as follows:</p><pre>{CODE}</pre>{FILLER}
<h2>Faults</h2><table><tr><th>Code</th><th>Meaning</th></tr>{ROWS}</table>
<h2>パン</h2><p>生地を冷蔵庫で一晩発酵させます。</p></main>
<footer><p>Our telephone hotline is 555-0100.</p></footer>"""


@pytest.mark.parametrize(
    ("query", "definition"),
    [
        ("core.ovenHeat", "Lower it for glass tins."),
        ("CORE.OVENHEAT", "Degrees at which"),
        ("what does `core.ovenHeat` do?", "Degrees at which"),
        ("ovenHeat", "Degrees at which"),
        ("shelf.top.height", "How far up"),
        ("--proof", "How long dough rises."),
        ("-p", "How long dough rises."),
        ("--no-steam", "Adds water"),
        ("->>", "Slides a loaf"),
        ("Oven.open()", "Swings the door."),
        ("bakery.Tin.open", "Lifts the lid."),
        ("Oven.open force", "Swings the door."),
    ],
)
async def test_an_identifier_finds_its_definition_before_its_mentions(publish, query, definition):
    assert definition in (await publish(MANUAL)(query=query)).data["passages"][0]["text"]


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("Call oven_heat soon, and oven_heat again.\n\n" * 50 + "oven_heat (int)\n    Degrees to bake at.", "a.txt"),
        ("Call `oven_heat` soon, and again.\n\n" * 900 + "- `oven_heat`: Degrees to bake at.", "a.md"),
        ("Call `oven_heat` soon.\n\n" * 50 + "| Name | Use |\n|-|-|\n| `oven_heat` | Degrees to bake at. |", "a.md"),
        ("oven_heat(oven_heat(1))\n\n" * 50 + "def oven_heat(x):\n    'Degrees to bake at.'", "a.py"),
        ("Call oven_heat soon.\n\n" * 50 + "int oven_heat (int level)\nDegrees to bake at.", "a.txt"),
        ("Call oven_heat soon.\n\n" * 50 + "**SET oven_heat;**\n\nDegrees to bake at.", "a.md"),
    ],
    ids=["text", "list", "table", "code", "prototype", "statement"],
)
async def test_a_definition_is_found_where_it_has_no_heading(publish, body, name):
    result = await publish(body, "text/plain", name=name)(query="oven_heat", max_length=400)
    assert "Degrees to bake at." in result.data["passages"][0]["text"]


async def test_other_words_find_the_passage_with_its_trail_and_a_way_to_read_on(publish):
    fetch = publish(MANUAL)
    result = await fetch(query="what happens when I delete a folder or discard it")
    best = result.data["passages"][0]
    assert "Removing a directory" in best["text"]
    assert f"[Bakery > Storage > Recipes | start_index={best['start_index']}]" in result.text
    assert (await fetch(start_index=best["start_index"])).data["content"].startswith(best["text"])


async def test_a_tiny_budget_gives_the_start_of_the_best_passage_and_not_a_lesser_one(publish):
    fetch = publish(f"See oven_heat.\n\n# oven_heat\n\n{'It bakes. ' * 40}", "text/markdown")
    assert (await fetch(query="oven_heat", max_length=150)).data["passages"][0]["text"].startswith("# oven_heat")


async def test_copies_of_one_passage_do_not_crowd_out_another(publish):
    copy, other = "## Overload\n\nThe kettle may be null.\n\n", "## Other\n\nA null kettle is treated as an empty one."
    assert (
        "treated as" in (await publish(copy * 40 + other, "text/markdown")(query="null kettles", max_length=300)).text
    )


async def test_a_script_without_spaces_can_be_searched(publish):
    assert "一晩発酵" in (await publish(MANUAL)(query="冷蔵庫")).data["content"]


async def test_a_row_comes_whole_under_its_header(publish):
    lines = (await publish(MANUAL)(query="E217", max_length=500)).data["passages"][0]["text"].splitlines()
    assert "Code" in lines[0] and "Meaning" in lines[0] and set(lines[1]) <= set("|-: ")
    assert any("E217" in line and "Fault number 217 in the oven" in line for line in lines)


async def test_a_code_block_comes_whole_or_is_pointed_to(publish):
    fetch = publish(MANUAL)
    assert CODE in (await fetch(query="step_20")).data["content"]
    assert CODE in (await fetch(query="sourdough routine")).data["content"]
    small = await fetch(query="step_20", max_length=300)
    assert "knead" not in small.text and "Too long to fit whole: start_index=" in small.text and small.found


async def test_a_file_wrapped_in_one_code_block_can_still_be_searched(publish):
    source = "filler line of a long standard\n" * 1000
    result = await publish(f"<pre>{source}the kettle clause\n{source}</pre>")(query="kettle")
    assert "the kettle clause" in result.data["content"]


@pytest.mark.parametrize("query", ["zebra xylophone", "oven_xylophone", "???", "how do I make a xylophone"])
async def test_no_match_is_said_plainly(publish, query):
    result = await publish(MANUAL)(query=query)
    assert result.ok and not result.found and result.data["content"] == ""
    assert "No passages match" in result.text


async def test_a_word_that_the_page_lacks_is_named(publish):
    assert "Not on the page: xylophone." in (await publish(MANUAL)(query="sourdough xylophone")).text


async def test_a_match_outside_the_main_content_is_still_served(publish):
    result = await publish(MANUAL)(query="telephone hotline")
    assert "555-0100" in result.data["content"] and "full_page=true" in result.text


async def test_a_fragment_narrows_a_query(publish):
    fetch = publish(MANUAL)
    assert "Degrees" not in (await fetch("#tips", query="core.ovenHeat")).text
    assert "whole page was searched" in (await fetch("#tips", query="sourdough")).text
    assert "fragment was not found" in (await fetch("#nowhere", query="sourdough")).text


async def test_the_budget_is_6000_unless_max_length_changes_it(publish):
    fetch = publish(MANUAL)
    usual = await fetch(query="padding gardens")
    assert 5000 < len(usual.data["content"]) <= 6000 and len(usual.text) <= 6600
    assert "more match" in usual.text
    assert len((await fetch(query="padding gardens", max_length=20_000)).data["content"]) > 10_000


async def test_passages_are_word_for_word_and_within_any_budget(publish):
    fetch, rng = publish(MANUAL), random.Random(5)
    whole = (await fetch(max_length=1_000_000)).data["content"]
    for _ in range(60):
        query, limit = " ".join(rng.sample(whole.split(), rng.randint(1, 4))), rng.choice([1, 40, 200, 900, 6000])
        result = await fetch(query=query, max_length=limit)
        assert result.ok and len(result.data["content"]) <= limit, query
        assert result.data["content"].count("```") % 2 == 0
        for passage in result.data["passages"]:
            assert passage["text"].endswith(whole[passage["start_index"] : passage["end_index"]].rstrip())
