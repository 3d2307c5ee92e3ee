"""What stands on a PDF's page arrives with its meaning: tables, code, raised numbers, links and forms."""

import random
import re
from collections import Counter

import pytest


def put(x, y, text, font="F", size=10):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def column(x, lines, font="F"):
    return "".join(put(x, 700 - 13 * row, line, font) for row, line in enumerate(lines))


def cells(rows):
    return "".join(put(60 + 100 * x, 700 - 20 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row))


@pytest.fixture
def text_of(publish, make_pdf):
    async def fetch(*pages, **options):
        result = await publish(make_pdf(pages, **options), "application/pdf")()
        return re.sub(r"--- Page .*\n\n", "", result.data["content"]).strip()

    return fetch


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 792 0 cm 1 0 0 1 0 -50 cm 1 0 0 1 100 0 cm "])
async def test_an_empty_cell_keeps_its_place(text_of, turn):
    page = turn + cells([["Item", "Out", "In"], ["Alder", "45.00", ""], ["Birch", "", "45.00"]])
    assert await text_of(page) == "| Item | Out | In |\n| --- | --- | --- |\n| Alder | 45.00 |  |\n| Birch |  | 45.00 |"


async def test_ruled_lines_keep_the_lines_of_a_cell_together(text_of):
    rules = "55 660 200 55 re S 55 693 m 255 693 l S 155 660 m 155 715 l S "
    page = rules + cells([["Name", "Use"], ["Pump", "Drains the"]]) + put(160, 668, "Lower Dock")
    assert await text_of(page) == "| Name | Use |\n| --- | --- |\n| Pump | Drains the Lower Dock |"


async def test_a_list_and_spaced_sentences_are_no_tables(text_of):
    steps = "".join(put(60, 700 - 13 * n, f"{n + 1}.") + put(90, 700 - 13 * n, "Open the valve") for n in range(3))
    assert await text_of(steps) == "1. Open the valve\n2. Open the valve\n3. Open the valve"
    sentences = "".join(put(60, 700 - 13 * n, "It is shut.") + put(113, 700 - 13 * n, "Then wait") for n in range(3))
    assert "|" not in await text_of(sentences)


async def test_columns_drawn_line_by_line_are_read_in_turn(text_of):
    left = ["The ferry leaves the pier at", "dawn and crosses the sound in", "less than an hour or so."]
    right = ["Tickets are sold on board, and", "bicycles travel free of any charge", "in all the winter months."]
    page = "".join(put(60, 700 - 13 * n, left[n]) + put(330, 700 - 13 * n, right[n]) for n in range(3))
    assert (await text_of(page)).split() == " ".join(left + right).split()


@pytest.mark.parametrize(
    ("base", "raised", "rest", "wanted"),
    [
        ("Rated for 10", "6", " cycles", "Rated for 10^6 cycles"),
        ("83,190,556", "2", ", in all", "83,190,556^2, in all"),
        ("At 10", "-3", "m", "At 10^(-3)m"),
        ("The 1", "st", " time", "The 1st time"),
    ],
)
async def test_a_raised_number_does_not_join_its_base(text_of, base, raised, rest, wanted):
    page = f"BT /F 11 Tf 60 700 Td ({base}) Tj /F 7 Tf 4 Ts ({raised}) Tj /F 11 Tf 0 Ts ({rest}) Tj ET"
    assert await text_of(page) == wanted


@pytest.mark.parametrize(("base", "rest", "wanted"), [("101", " it is", "101_2 it is"), ("H", "O", "H2O")])
async def test_a_lowered_number_joins_letters_but_not_digits(text_of, base, rest, wanted):
    page = f"BT /F 11 Tf 60 700 Td ({base}) Tj /F 7 Tf -3 Ts (2) Tj /F 11 Tf 0 Ts ({rest}) Tj ET"
    assert await text_of(page) == wanted


async def test_a_font_s_own_superscript_does_not_join_its_base(text_of):
    assert await text_of(put(60, 700, "Rated 10@, not 102 or p2", "S")) == "Rated 10^2, not 102 or p2"


async def test_rows_too_few_for_a_table_stay_aligned(text_of):
    text = await text_of(cells([["Item", "Paid out", "Paid in"], ["Alder tree", "", "45.00"]]))
    assert text == "```\nItem        Paid out  Paid in\nAlder tree            45.00\n```"


async def test_a_line_of_code_that_stands_apart_is_fenced(text_of):
    page = put(60, 700, "Run this:") + put(60, 675, "pip install tides", "C") + put(60, 650, "Then wait.")
    assert await text_of(page) == "Run this:\n\n```\npip install tides\n```\n\nThen wait."


async def test_a_drawn_bullet_starts_an_item(text_of):
    assert (
        await text_of("51 701 3.5 3.5 re f 51 688 3.5 3.5 re f " + column(60, ["Oars", "Sails"])) == "- Oars\n- Sails"
    )


async def test_a_check_box_shows_its_state(text_of):
    box = "<< /Subtype /Widget /FT /Btn /T ({0}) /V /{1} /AS /{1} /F 4 /Rect [160 {0} 170 {2}] "
    box += "/AP << /N << /Yes 5 0 R >> >> >> "
    boxes = box.format(698, "Yes", 708) + box.format(685, "Off", 695)
    assert "Insured  [x]\nSold     [ ]" in await text_of(column(60, ["Insured", "Sold"]), annotations=boxes)


async def test_code_is_indented_by_where_it_stands(text_of):
    page = put(60, 700, "def depth\\(tide\\):", "C") + put(84, 688, "if  tide:", "C") + put(108, 676, "return 3", "C")
    assert await text_of(page) == "```\ndef depth(tide):\n    if  tide:\n        return 3\n```"


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (["The new break-", "water, they say"], "The new breakwater,\nthey say"),
        (["Rinse it with n-", "heptane"], "Rinse it with n-heptane"),
        (["A well-known and well-", "known fact"], "A well-known and well-known\nfact"),
    ],
)
async def test_a_broken_word_is_whole(text_of, lines, wanted):
    assert await text_of(column(60, lines)) == wanted


async def test_running_heads_come_once_and_other_lines_in_the_margin_stay(text_of):
    pages = [put(60, 765, "Handbook") + put(60, 400, f"Step {n}") + put(60, 50, f"Total {n * 7}") for n in range(1, 5)]
    text = await text_of(*(page + put(60, 20, f"Page {number}") for number, page in enumerate(pages, 11)))
    assert (text.count("Handbook"), text.count("Page"), text.count("Step"), text.count("Total")) == (1, 1, 4, 4)


async def test_a_first_line_that_counts_the_pages_is_no_running_head(text_of):
    alone = await text_of(*([f"Sheet {n}"] for n in range(1, 5)))
    on_top = await text_of(*([f"Sheet {n}", *["More of it"] * 5] for n in range(1, 5)))
    titles = await text_of(*(put(60, 750, f"Sheet {n}", size=20) + column(60, ["More of it"] * 5) for n in range(1, 5)))
    assert alone.count("Sheet") == on_top.count("Sheet") == titles.count("Sheet") == 4


async def test_large_type_is_a_heading_without_bookmarks(text_of):
    page = put(60, 730, "Tides", size=18) + column(60, ["They rise twice a day, and fall as often."])
    assert (await text_of(page)).startswith("# Tides\n\nThey")


async def test_a_link_s_address_follows_its_words(text_of):
    link = "<< /Subtype /Link /Rect [60 695 100 712] /A << /S /URI /URI (https://example.org/data) >> >>"
    assert (
        await text_of(put(60, 700, "The data is here"), annotations=link)
        == "The data <https://example.org/data> is here"
    )


async def test_a_form_s_value_stands_by_its_label(text_of):
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V (Grey Heron) /F 4 /Rect [160 695 360 713] /DA (/Helv 10 Tf 0 g) >>"
    assert await text_of(column(60, ["Vessel:", "Port:"]), annotations=field) == "Vessel: Grey Heron\nPort:"


async def test_a_scan_with_a_stamp_is_still_a_scan(publish, make_pdf):
    page = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " + put(60, 30, "Received")
    assert "probably scanned: 1." in (await publish(make_pdf([page]), "application/pdf")()).text


async def test_one_page_of_a_long_pdf_is_converted_alone(publish, make_pdf, toolkit, tmp_path):
    body = make_pdf([[f"Sheet {n}."] for n in range(1, 301)] + [cells([["a", "b"], ["1", "2"], ["3", "4"]])])
    (tmp_path / "long.pdf").write_bytes(body)
    fetch = publish(body, "application/pdf")
    for result in (await fetch("#page=301"), await toolkit.call("read", {"path": "long.pdf#page=301"})):
        assert result.data["content"].startswith("--- Page 301 of 301 ---\n\n| a | b |")
        assert "only page 301 was converted" in result.text
    assert "the PDF has 301" in (await fetch("#page=302")).text
    assert (await fetch()).data["content"].rstrip().endswith("| 3 | 4 |")


@pytest.mark.parametrize("seed", range(8))
async def test_no_word_is_lost_or_doubled(text_of, seed):
    chance, words, page = random.Random(seed), [], ""
    for y in range(150, 650, 14):
        for x in chance.sample(range(50, 550, 70), chance.randint(0, 7)):
            words.append(f"{chance.choice(['w', 'W', '1'])}{len(words)}")
            page += put(x, y, words[-1], chance.choice("FFFC"))
        page += f"{chance.randrange(45, 300, 70)} {y - 3} 210 {chance.choice([14, 56])} re S " * (seed % 2)
    assert Counter(re.findall(r"\w+", (await text_of(page)).replace("<br>", " "))) == Counter(words)


@pytest.mark.parametrize(("height", "expected"), [(702.6, "~~thirty~~ sixty days"), (698, "thirty sixty days")])
async def test_a_bar_through_a_word_strikes_it_and_one_below_does_not(text_of, height, expected):
    assert await text_of(put(60, 700, "thirty sixty days") + f"60 {height} 21.7 0.6 re f") == expected


async def test_text_that_is_drawn_twice_on_one_spot_comes_once(text_of):
    lines = [f"Payment {number} was received." for number in range(8)]
    assert await text_of(column(60, lines) + column(60.3, lines)) == "\n".join(lines)


async def test_annotations_stand_by_the_words_that_they_are_about(text_of):
    marks = "<< /Subtype /Highlight /Rect [60 698 82 709] /T (Ann) /Contents (Ninety now.) >>"
    marks += "<< /Subtype /StrikeOut /Rect [60 685 82 696] >>"
    text = await text_of(column(60, ["thirty days", "thirty nights"]), annotations=marks)
    assert text == 'thirty days\n\n[comment by Ann on "thirty": Ninety now.]\n\n~~thirty~~ nights'


async def test_three_columns_of_prose_are_no_table(text_of):
    endings = ["continues from here", "describes several rules", "concerns their publication"]
    page = "".join(
        column(45 + 177 * at, [f"the {name} column {endings[(line + at) % 3]}" for line in range(45)])
        for at, name in enumerate(["alpha", "bravo", "delta"])
    )
    text = await text_of(page + "0 1 -1 0 0 0 cm " + put(70, -22, "printed by the harbour office"))
    assert re.findall("alpha|bravo|delta", text) == ["alpha"] * 45 + ["bravo"] * 45 + ["delta"] * 45


async def test_a_prefix_keeps_its_hyphen_at_a_line_s_end(text_of):
    assert "re-sign" in await text_of(["Both parties must re-", "sign the lease."])


async def test_a_pdf_may_have_bytes_before_its_header(save, make_pdf):
    text = (await save("a.pdf", b"Content-Type: application/pdf\r\n\r\n" + make_pdf([["Slipway rules"]]))()).text
    assert "Slipway rules" in text and "endobj" not in text
