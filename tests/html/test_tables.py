"""Every value stays under its header."""

import random

import pytest

TABLES = {
    "spans": (
        "<tr><th>A<th>B<th>C<tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d",
        [["A", "B", "C"], ["a", "b", "b"], ["a", "c", "d"]],
    ),
    "span in the last column": (
        "<tr><th>A<th>B<tr><td>a<td rowspan=0>b<tr><td>c",
        [["A", "B"], ["a", "b"], ["c", "b"]],
    ),
    "span stops with its group": (
        "<thead><tr><th rowspan=5>A<th>B</thead><tr><td>a<td>b",
        [["A", "B"], ["a", "b"]],
    ),
    "stacked headers": (
        "<tr><th rowspan=2>A<th colspan=2>Size<tr><th>Min<th>Max<tr><td>a<td>1<td>2",
        [["A", "Size / Min", "Size / Max"], ["a", "1", "2"]],
    ),
    "odd spans": ('<tr><th>A<th>B<tr><td colspan="x">a<td colspan="0" rowspan="-1">b', [["A", "B"], ["a", "b"]]),
    "footer first": (
        "<tfoot><tr><td>y<td>z<thead><tr><th>A<th>B<tbody><tr><td>a<td>b",
        [["A", "B"], ["a", "b"], ["y", "z"]],
    ),
    "long row": ("<tr><th>A<th>B<tr><td>a<td>b<td>c", [["A", "B", ""], ["a", "b", "c"]]),
    "empty corner": ("<tr><td><th>B<tr><th>a<td>b", [["", "B"], ["a", "b"]]),
    "row headers only": ("<tr><th>A<td>a<tr><th>B<td>b", [["", ""], ["A", "a"], ["B", "b"]]),
    "header of plain cells": ("<tr><td>Name<td>Port<tr><td>web<td>80", [["Name", "Port"], ["web", "80"]]),
    "nested table under a header of plain cells": (
        "<tr><td>Name<td>Sizes<td>Stock<tr><td>cap<td><table><tr><td>S<td>M</table><td>12",
        [["Name", "Sizes", "Stock"], ["cap", "S, M", "12"]],
    ),
    "pipes": ("<tr><th>A<th>B<tr><td>a|b \\<td><code>x || y</code>", [["A", "B"], ["a|b \\", "x || y"]]),
    "hidden cells": ("<tr><th>A<th hidden>X<th>B<tr><td>a<td hidden>x<td>b<tr hidden><td>y", [["A", "B"], ["a", "b"]]),
    "one hidden value": (
        '<tr><th>A<th>B<tr><td style="visibility:hidden">x<td>b',
        [["A", "B"], ["", "b"]],
    ),
    "nested table": (
        "<tr><th>A<th>B<tr><td><table><tr><td>x<td>y</table><td>b",
        [["A", "B"], ["x, y", "b"]],
    ),
    "one line of code": ("<tr><th>A<th>B<tr><td><pre>ls -l</pre><td>b", [["A", "B"], ["ls -l", "b"]]),
}


@pytest.mark.parametrize("name", TABLES)
def test_values_stay_in_their_columns(convert, name):
    html, rows = TABLES[name]
    assert convert(f"<table>{html}</table>").rows == rows


def test_blocks_in_a_cell_stay_on_its_line(convert):
    page = convert("<table><caption>Cap</caption><tr><th>A<th>B<tr><td><p>a<p>b<br>c<td><ul><li>d<li>e</ul></table>")
    assert page.markdown == "Cap\n\n| A | B |\n| --- | --- |\n| a<br>b<br>c | d<br>e |"


def test_code_of_several_lines_follows_its_table(convert):
    page = convert("<table><tr><th>A<th>B<tr><td>a<td><pre>if x:\n    y</pre></table>")
    assert page.rows[1] == ["a", "(code 1 below)"]
    assert page.markdown.endswith("Code 1:\n\n```\nif x:\n    y\n```")


def test_a_table_made_of_roles_is_a_table(convert):
    row = '<div role="row"><span role="{0}">{1}</span><span role="{0}">{2}</span></div>'
    html = f'<div role="table">{row.format("columnheader", "A", "B")}{row.format("cell", "a", "b")}</div>'
    assert convert(html).rows == [["A", "B"], ["a", "b"]]


@pytest.mark.parametrize(
    "html",
    [
        '<table role="presentation"><tr><td><p>one<p>two<tr><td>three</table>',
        "<table><tr><td><p>one<td><p>two<p>three</table>",
        "<table><tr><td><table><tr><td>one</table><tr><td>two<tr><td>three</table>",
    ],
)
def test_layout_tables_become_ordinary_blocks(convert, html):
    assert convert(html).markdown.split() == ["one", "two", "three"]


def test_values_keep_their_columns_under_any_spans(convert):
    choose = random.Random(1)
    for _ in range(100):
        taken, html, columns = set(), "<table><tr>" + "<th>H" * 5, {}
        for row in range(5):
            html += "<tr>"
            for column in (column for column in range(5) if (row, column) not in taken):
                across = 2 if column < 4 and (row, column + 1) not in taken and choose.random() < 0.3 else 1
                down = choose.choice([1, 1, 2, 3])
                taken |= {(row + y, column + x) for y in range(down) for x in range(across)}
                columns[f"v{row}{column}"] = column
                html += f"<td colspan={across} rowspan={down}>v{row}{column}"
        found = {value: row.index(value) for row in convert(html).rows[1:] for value in row if value}
        assert found == columns, html
