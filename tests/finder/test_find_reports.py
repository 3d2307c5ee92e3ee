"""`find_code` given a whole bug report, a stack trace or a test's output."""

import itertools
import json
import random
import textwrap

import pytest
from calling import call, run_command
from repositories import Repo, needs_git

import nearfar

CART = '''"""What a customer is about to buy."""

LIMIT = 50


class Cart:
    def add(self, item):
        if len(self.items) > LIMIT:
            raise ValueError(f"a cart cannot hold {LIMIT} items or more at one time")
        self.items.append(item)

    def total(self):
        prices = [item.price for item in self.items]
        return sum(prices) / len(prices)
'''
SHOP = {
    "shop/cart.py": CART,
    "shop/views.py": "def checkout(request):\n    return request.cart.total()\n",
    "shop/coupons.py": "def apply_discount(order, coupon):\n    order.price -= coupon.percent\n",
    "tests/test_coupons.py": "def test_discount_of_coupon():\n    apply_discount(order, coupon)\n",
    "docs/coupons.md": "# Coupons\n\nA coupon gives a discount of some percent on the price of an order.\n",
}
STORY = "We saw this twice last week, on two of our own machines, and nobody here can explain it at all."
TRACEBACK = """Traceback (most recent call last):
  File "/srv/venv/lib/python3.12/site-packages/shop/views.py", line 2, in checkout
  File "/srv/venv/lib/python3.12/site-packages/shop/cart.py", line 14, in total
  File "/srv/venv/lib/python3.12/site-packages/other/coupons.py", line 1, in divide
ZeroDivisionError: division by zero
"""


async def results(root, query, **arguments):
    result = await call(root, "find_code", query=query, **arguments)
    assert result.ok, result.text
    return result.data["results"]


async def test_a_report_finds_the_source_with_its_best_definition_and_the_reason(write):
    result = await call(write(SHOP), "find_code", query=f"`apply_discount` takes a percent for a sum\n\n{STORY}")
    assert result.text.startswith(
        "shop/coupons.py:1-2 (defines apply_discount)\nBest definitions: apply_discount:1\n1\tdef apply_discount("
    )
    assert result.data["results"][0]["definitions"] == [{"name": "apply_discount", "line": 1}]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_traceback_leads_to_the_innermost_frame_of_this_project(write, line_end):
    first, second, *others = await results(write(SHOP), TRACEBACK.replace("\n", line_end))
    assert (first["path"], first["start_line"], first["reasons"][0]) == ("shop/cart.py", 14, "in the traceback")
    assert first["definitions"][0] == {"name": "Cart.total", "line": 12}
    assert second["path"] == "shop/views.py"
    assert not any("in the traceback" in each["reasons"] for each in others)


@pytest.mark.parametrize(
    "query", ["\ufeff" + TRACEBACK, textwrap.indent(TRACEBACK, "web-1  | "), json.dumps(TRACEBACK)]
)
async def test_a_traceback_from_a_saved_file_a_container_or_json_reads_the_same(write, query):
    root = write(SHOP | {"shop/debug.py": "def most_recent_call(traceback):\n    return traceback.last\n"})
    assert await results(root, query) == await results(root, TRACEBACK)


async def test_a_link_to_a_line_is_enough(write):
    best = (await results(write(SHOP), "https://example.com/o/r/blob/main/shop/cart.py#L14"))[0]
    assert (best["path"], best["start_line"]) == ("shop/cart.py", 14)


@pytest.mark.parametrize(
    "query",
    [
        "ValueError: a cart cannot hold 50 items or more",
        f"Cannot order\n\n{STORY} It says \"a cart cannot hold '50' items or more at one time\" and stops.",
    ],
)
async def test_a_message_is_found_alone_or_with_quotes_in_it(write, query):
    best = (await results(write(SHOP), query))[0]
    assert (best["path"], best["start_line"]) == ("shop/cart.py", 9)
    assert "has the quoted message" in best["reasons"]


@pytest.mark.parametrize("line", [8, 900])
async def test_a_frame_from_another_version_is_shown_at_its_function(write, line):
    assert (await results(write(SHOP), TRACEBACK.replace("line 14", f"line {line}")))[0]["start_line"] == 12


@pytest.mark.parametrize(
    ("extension", "trace"),
    [
        ("py", "/ci/shop/a.py:9: in outer\n    x()\n/ci/shop/z.py:2: in inner\nE   KeyError: 1"),
        ("py", "KeyError  Traceback (most recent call last)\nFile ~/shop/a.py:9, in f(x)\nFile ~/shop/z.py:2, in g()"),
        ("js", "TypeError: x\n    at inner (/app/shop/z.js:2:7)\n    at outer (file:///app/shop/a.js:9:1)"),
        ("js", "TypeError: x\n    at inner (C:\\Users\\Jo Ann\\shop\\z.js:2:7)\n    at C:\\app\\shop\\a.js:9:1"),
        ("ts", "inner@http://localhost:3000/shop/z.js:2:7\nouter@http://localhost:3000/shop/a.js:9:1"),
        ("java", "java.lang.Error\n\tat com.shop.z$1.run(z.java:2)\n\tat app//com.shop.a.main(a.java:9)"),
        ("go", "panic: x\n\ngoroutine 1 [running]:\nm.f()\n\t/go/shop/z.go:2 +0x1d\nm.g()\n\t/go/shop/a.go:9 +0x2"),
        ("rs", "thread 'main' panicked at shop/z.rs:2:5:\n   1: outer\n             at ./shop/a.rs:9:1"),
        ("rb", "/app/shop/z.rb:2:in 'Cart#inner': x (KeyError)\n\tfrom /app/shop/a.rb:9:in `outer'"),
        ("js", "Error: x\n  at f (\x1b[36mshop/z.js\x1b[39m:2:7)\n  at g (\x1b[36mshop/a.js\x1b[39m:9:1)"),
        ("php", "#0 /var/www/shop/z.php(2): inner()\n#1 /var/www/shop/a.php(9): outer()"),
        ("php", "PHP Fatal error: x in /var/www/shop/z.php on line 2\n#0 /var/www/shop/a.php(9): outer()"),
        ("js", "inner@http://localhost:5173/shop/z.js?t=17:2:7\nouter@http://localhost:5173/shop/a.js?v=a1:9:1"),
        ("cs", "System.Exception: x\n   at S.F() in D:\\shop\\z.cs:line 2\n   at S.G() in D:\\shop\\a.cs:line 9"),
        (
            "c",
            "==7==ERROR: AddressSanitizer: SEGV\n  #0 0x4f in f /s/shop/z.c:2:9\n  #1 0x5a in g /s/shop/a.c:9:3",
        ),
        (
            "h",
            "In file included from other/z.h:1:\nshop/z.h:2:5: error: no match\nshop/a.h:9:1: note: here",
        ),
        ("cpp", "C:\\src\\shop\\z.cpp(2): error C2664: no match\nC:\\src\\shop\\a.cpp(9): note: see reference"),
        ("rs", "error[E0308]: mismatched types\n --> shop/z.rs:2:5\nnote: defined here\n --> shop/a.rs:9:1"),
        ("c", "#0  0x5555 in inner () at ../shop/z.c:2\n#1  0x5556 in outer () at ../shop/a.c:9"),
    ],
)
async def test_traces_of_the_usual_languages_are_read(write, extension, trace):
    folder = "src/com/shop" if extension == "java" else "shop"
    names = [f"{folder}/z.{extension}", f"{folder}/a.{extension}", f"other/z.{extension}"]
    found = await results(write(dict.fromkeys(names, "pad\n" * 9)), trace)
    framed = [(each["path"], each["start_line"]) for each in found if "in the traceback" in each["reasons"]]
    assert framed == [(names[0], 2), (names[1], 9)]
    assert found[0]["path"] == names[0]


@pytest.mark.parametrize("query", ["why cart.pop(0) fails", "cart at example.com:8080"])
async def test_a_call_or_a_port_is_not_a_frame(write, query):
    assert not (await results(write(SHOP), query))[0]["reasons"]


async def test_a_message_is_found_though_its_values_differ(write):
    query = f"Cannot order\n\n{STORY}\n\nValueError: a cart cannot hold 50 items or more at one time"
    best = (await results(write(SHOP), query))[0]
    assert (best["path"], best["start_line"], best["reasons"]) == ("shop/cart.py", 9, ["has the quoted message"])
    assert best["definitions"][0]["name"] == "Cart.add"


async def test_what_matters_is_found_after_a_long_log(write):
    log = "".join(f"2024-01-31 12:00:01 INFO served request {number} for a coupon\n" for number in range(1_650))
    query = f"It crashes\n\n{log}{TRACEBACK}"
    assert 90_000 < len(query) <= 100_000
    assert "shop/cart.py" in [each["path"] for each in await results(write(SHOP), query) if each["start_line"] == 14]


async def test_says_when_a_report_has_too_many_words(write):
    words = " ".join(map("".join, itertools.product("bcdfghjklmn", repeat=3)))
    assert "Only the first 1,000 distinct words" in (await call(write(SHOP), "find_code", query=f"cart {words}")).text
    assert "Only the first" not in (await call(write(SHOP), "find_code", query=f"cart {words[:400]}")).text


async def test_the_reply_to_a_report_stays_under_five_thousand_characters_and_quotes_exactly(write):
    body = "".join(f"def parse_header_{number}(line):\n    return split(line, strict=True)\n" for number in range(90))
    root = write({f"module_{number}.py": body for number in range(30)})
    result = await call(root, "find_code", query=f"Header parsing is too strict\n\n{STORY}")
    found, shown = result.data["results"], []
    assert len({each["path"] for each in found[:10]}) == len({each["path"] for each in found}) == 10
    assert 3_000 < len(result.text) <= 5_000
    for each in found:
        assert each["text"].split("\n") == body.split("\n")[each["start_line"] - 1 : each["end_line"]]
        assert f"{each['start_line']}\t{each['text'].splitlines()[0]}" in result.text
        shown += [(each["path"], line) for line in range(each["start_line"], each["end_line"] + 1)]
    assert len(shown) == len(set(shown))
    small = await call(root, "find_code", query=f"Header parsing\n\n{STORY}", settings={"max_length": 2_500})
    assert len(small.text) <= 2_500 and len({each["path"] for each in small.data["results"]}) == 10


async def test_the_lines_that_match_are_shown_deep_in_a_function_and_in_several(write):
    steps = "".join(f"    step_{number}()\n" for number in range(40))
    text = f'def ship(order):\n    """Send it."""\n{steps}    postage = round(weight)\n{steps}'
    text += f"def refund(order):\n{steps}    credit(postage, weight)\ndef close():\n{steps}"
    result = await call(write({"orders.py": text}), "find_code", query=f"Postage rounds the weight down\n\n{STORY}")
    first, *others = result.data["results"]
    assert "postage = round(weight)" in first["text"] and first["definitions"][0] == {"name": "ship", "line": 1}
    assert any(each["text"].endswith("credit(postage, weight)") for each in others)
    assert "… in refund:84\n" in result.text and "Send it" not in result.text
    assert max(each["end_line"] for each in others) < 140


@pytest.mark.parametrize(
    "mark", ["/* auto-generated on Monday. Do not edit! */", "// Code generated by x; DO NOT EDIT."]
)
@pytest.mark.parametrize("query", ["parse_number", f"`parse_number` drops the sign\n\n{STORY}"])
async def test_a_file_that_says_it_is_generated_comes_after_its_source(write, mark, query):
    source = "int parse_number(char *sign) {\n  return 0;\n}\n"
    root = write({"all.c": f"{mark}\n{source}// parse_number drops the sign\n", "number.c": source})
    assert [each["path"] for each in await results(root, query)][:2] == ["number.c", "all.c"]


@pytest.mark.parametrize("query", ["parse_3", f"`parse_3` drops the sign\n\n{STORY}"])
async def test_a_single_header_comes_after_its_parts_whatever_it_is_called(write, query):
    function = "int parse_%d(char *sign) {\n  use(sign);\n  return 0;\n}\n"
    parts = {f"z/{name}.h": "".join(function % n for n in range(at, 72, 6)) for at, name in enumerate("abcdef")}
    root = write(parts | {"parse.h": "".join(parts.values()) + "// parse_3 drops the sign\n"})
    assert (await results(root, query))[0]["path"] == "z/d.h"


async def test_a_warning_about_one_value_does_not_make_a_file_generated(write):
    root = write({"a.c": "// The size (do not modify)\nint size;\n", "docs/a.md": "size size\n"})
    assert (await results(root, "size"))[0]["path"] == "a.c" == (await results(root, "the size"))[0]["path"]


@needs_git
@pytest.mark.parametrize("rules", [{"deny": ["history"]}, {"deny": ["read(.git/**)"]}, {"ask": ["history"]}])
async def test_commits_count_only_where_they_may_be_read(tmp_path, rules):
    repo, query = Repo(tmp_path / "shop"), f"The kiln cracks\n\n{STORY}"
    repo.commit("Start", {"a/a.py": "use(kiln)\n", "z/z.py": "use(kiln)\n"})
    repo.commit("Mend cracks", {"z/z.py": "use(kiln)\n\n"})
    assert (await results(repo.folder, query))[0]["path"] == "z/z.py"
    assert (await results(repo.folder, query, rules=rules))[0]["path"] == "a/a.py"
    repo.commit("Mend more cracks in the kiln", {"a/a.py": "use(kiln)\n\n"})
    assert (await results(repo.folder, query))[0]["path"] == "a/a.py"


async def test_a_denied_file_in_a_traceback_changes_nothing(write):
    expected = await call(
        write({name: text for name, text in SHOP.items() if "cart" not in name}), "find_code", query=TRACEBACK
    )
    assert await call(write(SHOP), "find_code", query=TRACEBACK, rules={"deny": ["read(shop/cart.py)"]}) == expected


async def test_outdated_files_in_the_index_change_nothing(write, tmp_path_factory):
    query, root = f"The price of a coupon\n\n{STORY}\n{TRACEBACK}", write(SHOP)
    async with nearfar.Toolkit(root) as toolkit:
        await toolkit.call("find_code", {"query": query})
        write({"docs/coupons.md": "Gone.\n", "shop/coupons.py": "def coupon_price(): ...\n"})
        fresh = await call(root, "find_code", query=query, settings={"cache_dir": tmp_path_factory.mktemp("new")})
        assert await toolkit.call("find_code", {"query": query}) == fresh


@pytest.mark.parametrize("files", [SHOP | {"empty.py": "", "a.bin": b"\0"}, {"README.md": "A cart.\n"}, {}])
async def test_any_mixture_of_a_reports_parts_is_answered(write, files):
    pieces = [*TRACEBACK.split(), "\n", "\n", "```", "<!--", "-->", "`", "'", "a.py:0", "empty.py:1", "..\\.py:3"]
    pieces += ["http://x/", "重定向", "__init__.py:1", "Error: ", "cart.py:99999999", "README.md:1", "$."]
    chance = random.Random(15)
    async with nearfar.Toolkit(write(files)) as toolkit:
        for _ in range(60):
            query = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.choice([3, 40])))
            result = await toolkit.call("find_code", {"query": query})
            assert result.ok or "has no words" in result.text, (query, result.text)
        assert (await toolkit.call("find_code", {"query": f"<!-- {STORY}\n{STORY} -->"})).ok


def test_the_command_takes_a_report(write):
    assert run_command("find", TRACEBACK, cwd=write(SHOP)).stdout.startswith("shop/cart.py:14-14 (in the traceback")
