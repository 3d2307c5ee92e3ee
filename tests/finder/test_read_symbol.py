"""`read(symbol=...)`. In each sample, the lines that start with » are exactly what the symbol must give."""

import ast
import inspect
import random
import re
import textwrap
import urllib.request

import pytest
from calling import call

import nearfar

SAMPLES = {
    ("a.py", "Opener.open"): '''
         def open(): ...
         class Opener:
             limit = 1
        »    @retry(
        »        times=2)
        »    async def open(self, url):
        »        """Open it."""
        »        text = """
        »def fake(): ...
        »"""
             # About the next one.
             def close(self): ...
    ''',
    ("a.py", "LIMITS"): """
         import os
        »LIMITS: dict[str, int] = {
        »    "a": 1,
        »}
         def f():
             LIMITS = 2
    """,
    ("a.js", "Queue.push"): """
         export class Queue {
           size = 0; // Trails the field.
        »  /** Add one. */
        »  async push(item) {
        »    return "}";
        »  }
         }
    """,
    ("a.js", "settle"): """
         'use strict';
        »/** Settle it. */
        »module.exports = function settle(resolve) {
        »  resolve();
        »};
    """,
    ("a.js", "Router.route"): """
         function Router() {}
        »// Find a route.
        »Router.prototype.route = function (path) {
        »};
    """,
    ("a.jsx", "Button"): """
         // Not about the button.

        »/** A button. */
        »export const Button = ({ label }) => (
        »  <b>{label}</b>
        »);
    """,
    ("a.ts", "Service.load"): """
         @Injectable()
         export class Service {
        »  /** Load it. */
        »  @Cached()
        »  public load<T>(id: string): T {
        »  }
         }
    """,
    ("a.ts", "Service"): """
         import x from "x";
        »/** Serves. */
        »@Injectable()
        »export class Service {
        »  load() {}
        »}
    """,
    ("a.ts", "parse"): """
        »export function parse(a: string): number;
        »export function parse(a: number): number;
        »export function parse(a: any) {
        »}
         type Other = string;
    """,
    ("a.ts", "Colour.Red"): """
         enum Colour {
        »  Red,
           Green = 2,
         }
    """,
    ("a.tsx", "Shapes.Props"): """
         namespace Shapes {
        »  export interface Props {
        »    label: string;
        »  }
         }
    """,
    ("a.go", "(*Stack).Push"): """
         package a
         func Push() {}
        »// Push adds one.
        »func (s *Stack[T]) Push(v T) {
        »}
    """,
    ("a.go", "a.Second"): """
         package a
         type (
             First int
        »    // Second is second.
        »    Second struct {
        »    }
         )
    """,
    ("a.rs", "Stack::push"): """
         //! The module.
         pub struct Stack<T>(Vec<T>);
         impl<T> Pushing for Stack<T> {
        »    /// Adds one.
        »    #[inline]
        »    fn push(&mut self, v: T) {
        »    }
         }
    """,
    ("a.rs", "Stack"): """
         //! The module.
        »/// A stack.
        »#[derive(Debug)]
        »pub struct Stack;
         impl Stack {}
    """,
    ("a.rs", "spawn"): """
         cfg_runtime! {
        »    /// Spawns.
        »    pub fn spawn() {
        »    }
         }
    """,
    ("A.java", "A.Inner#run"): """
         class A {
             static class Inner {
        »        /**
        »         * Runs.
        »         */
        »        @Override
        »        public void run() {
        »        }
             }
         }
    """,
    ("A.java", "com.acme.A"): """
         package com.acme;
        »public class A {
        »    A() {}
        »}
    """,
    ("a.c", "find"): """
         static struct node *find(int key);

        »/* Find a node. */
        »static struct node * __init
        »find(int key)
        »{
        »    list_for_each(node, head) {
        »        visit(node);
        »    }
        »out:
        »    return NULL;
        »}
    """,
    ("a.h", "point_t"): """
         #define A 1
        »/* A point. */
        »typedef struct point {
        »    int x;
        »} point_t;
    """,
    ("a.h", "MAX"): """
        »#define MAX(a, b) \\
        »    ((a) > (b) ? (a) : (b))
         int x;
    """,
    ("a.cpp", "Box::get"): """
         namespace n {
        »// Gets it.
        »template <typename T>
        »const T& Box<T>::get() const {
        »}
         }
    """,
    ("a.hpp", "Mutex"): """
         LIB_NAMESPACE_BEGIN
        »// A lock.
        »class LIB_EXPORT Mutex : public Base {
        »  Mutex();
        »};
    """,
    ("a.hpp", "Flag::operator=="): """
         struct Flag {
           explicit operator bool() const { return true; }
        »  // Compares.
        »  LIB_CONSTEXPR bool operator==(Flag other) const {
        »  }
         };
    """,
    ("a.cpp", "Flag::operator bool"): """
        »Flag::operator bool() const {
        »}
         Flag::~Flag() {}
    """,
    ("A.cs", "Store.Save"): """
         namespace Acme.Data;
         public class Store {
         #if DEBUG
        »    /// <summary>Saves.</summary>
        »    [Obsolete]
        »    public void Save<T>(T item)
        »    {
        »    }
         #endif
         }
    """,
    ("A.cs", "Acme.Store.Count"): """
         namespace Acme {
           class Store {
        »    public int Count { get; set; }
           }
         }
    """,
    ("a.rb", "Web::Request.parse"): """
         module Web
           class Request
        »    # Parses.
        »    def self.parse(text)
        »      text.each do |line|
        »      end
        »    end
           end
         end
    """,
    ("a.rb", "Request#valid?"): """
         class Request
           def valid; end
        »  def valid?
        »  end
         end
    """,
    ("a.php", "App\\Mailer::send"): """
         <?php
         namespace App;
         class Mailer {
        »    /** Sends. */
        »    #[Pure]
        »    public function send(string $to): void
        »    {
        »    }
         }
    """,
    ("tool", "main"): """
         #!/usr/bin/env python3
        »def main():
        »    pass
    """,
    ("a.md", "Set up 1.2"): """
         # Title
        »## Set up 1.2
        »```sh
        »# Not a heading
        »```
        »### Details

         ## Next
    """,
    ("a.kt", "Pool.take"): """
         internal class Pool {
        »    /** Takes one. */
        »    @JvmStatic
        »    suspend fun <T> take(
        »        size: Int,
        »    ): T {
        »    }
         }
    """,
    ("a.swift", "Session"): """
        »/// A session.
        »public final class Session: Base {
        »    func start() {}
        »}
         extension Session {}
    """,
    ("a.ex", "Shop.Cart.total"): '''
         defmodule Shop.Cart do
        »  @doc """
        »  Adds up.
        »  """
        »  def total(cart) do
        »    0
        »  rescue
        »    _ -> 1
        »  end
         end
    ''',
    ("a.lua", "M.setup"): """
         local M = {}
        »--- Sets up.
        »function M.setup(options)
        »  return options
        »end
    """,
    ("a.sh", "clean_up"): """
        »# Cleans.
        »clean_up() {
        »  rm x
        »}
         clean_up
    """,
}
GUESSED = {
    ("a.hs", "size"): """
        »-- | Counts.
        »size :: Tree a -> Int
        »size Leaf = 0
        »size (Node l r) =
        »  size l + size r

         other = 1
    """,
}


def source_and_wanted(sample):
    lines = textwrap.dedent(sample).strip("\n").split("\n")
    wanted = {number: line[1:] for number, line in enumerate(lines, 1) if line.startswith("»")}
    return "".join(f"{line[1:]}\n" for line in lines), wanted


async def read(root, path, settings=None, **arguments):
    async with nearfar.Toolkit(root, settings=settings or nearfar.Settings()) as toolkit:
        return await toolkit.call("read", {"path": path, **arguments})


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    """One toolkit and its root for the many samples, since each toolkit starts a parser process."""
    async with nearfar.Toolkit(root := tmp_path_factory.mktemp("samples")) as toolkit:
        yield toolkit, root


@pytest.mark.parametrize(("path", "symbol"), [*SAMPLES, *GUESSED])
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
async def test_gives_exactly_the_definition(shared, path, symbol, line_end, encoding):
    toolkit, root = shared
    source, wanted = source_and_wanted((SAMPLES | GUESSED)[path, symbol])
    (root / path).write_bytes(source.replace("\n", line_end).encode(encoding))
    result = await toolkit.call("read", {"path": path, "symbol": symbol})
    assert result.ok, result.text
    assert result.data["content"] == "\n".join(wanted.values())
    assert (result.data["start_line"], result.data["end_line"]) == (min(wanted), max(wanted))
    assert result.text.startswith("\n".join(f"{number}\t{line}" for number, line in wanted.items()))
    assert ("Best effort" in result.text) == ((path, symbol) in GUESSED)


async def test_agrees_with_pythons_own_parser_on_a_real_module(shared):
    toolkit, root = shared
    source = inspect.getsource(urllib.request)
    owner = next(node for node in ast.parse(source).body if getattr(node, "name", "") == "OpenerDirector")
    (root / "request.py").write_text(source, "utf-8")
    for method in owner.body:
        data = (await toolkit.call("read", {"path": "request.py", "symbol": f"OpenerDirector.{method.name}"})).data
        assert (data["start_line"], data["end_line"]) == (method.lineno, method.end_lineno)


async def test_overloads_are_all_shown_without_what_lies_between(write):
    root = write({"A.java": "class A {\n  void f(int a) {}\n  void g() {}\n  void f(String a) {}\n}\n"})
    result = await read(root, "A.java", symbol="f")
    assert result.data["content"] == "  void f(int a) {}\n  void f(String a) {}"
    assert "2 definitions have this name: A.f (lines 2-2, 4-4)." in result.text


async def test_a_bare_name_gives_the_outermost_and_lists_the_others(write):
    result = await read(write({"a.py": "class A:\n    def run(self): ...\ndef run(): ...\n"}), "a.py", symbol="run")
    assert result.data["content"] == "def run(): ..."
    assert "not shown: A.run (lines 2-2)" in result.text


@pytest.mark.parametrize(
    "symbol", ["opener.OPEN", "Opener.open()", "def Opener.open", " Opener::open ", "a.Opener.open"]
)
async def test_a_name_may_be_spelled_loosely(write, symbol):
    root = write({"a.py": "def open(): ...\nclass Opener:\n    def open(self): ...\n"})
    assert (await read(root, "a.py", symbol=symbol)).data["start_line"] == 3


@pytest.mark.parametrize("symbol", ["Opener.opne", "Other.open", "Opner.open", "ope"])
async def test_an_unknown_name_gets_the_nearest(write, symbol):
    root = write({"a.py": "class Other: ...\nclass Opener:\n    def open(self): ...\n"})
    result = await read(root, "a.py", symbol=symbol)
    assert not result.ok
    assert re.search(r"Nearest: [^ ]*(, )?Opener\.open\b", result.text)


async def test_a_wrong_class_does_not_give_the_function_of_that_name(write):
    root = write({"a.py": "def open(): ...\nclass Opener:\n    def open(self): ...\n"})
    assert not (await read(root, "a.py", symbol="Opner.open")).ok


async def test_a_long_definition_comes_in_pages_that_add_up(write):
    body = "def long():\n" + "".join(f"    step_{number}()\n" for number in range(300))
    root, offset, pages = write({"a.py": f"x = 1\n{body}y = 2\n"}), 1, []
    while offset:
        result = await read(root, "a.py", nearfar.Settings(max_length=1000), symbol="long", offset=offset)
        pages.append(result.data["content"])
        offset = result.data["next_offset"]
        assert not offset or f"offset={offset}" in result.text
    assert len(pages) > 3
    assert "\n".join(pages) + "\n" == body
    assert "past the end" in (await read(root, "a.py", symbol="long", offset=303)).text


async def test_a_line_too_long_for_the_reply_is_cut_with_a_notice(write):
    root = write({"a.js": "function f(){" + "g();" * 1000 + "}"})
    result = await read(root, "a.js", nearfar.Settings(max_length=200), symbol="f")
    assert len(result.data["content"]) <= 200
    assert "Line 1 is truncated" in result.text


@pytest.mark.parametrize(
    ("path", "source", "content"),
    [
        ("a.py", "def broken(a, b:\n    x = (1,\n\ndef after():\n    return 1\n", "def after():\n    return 1"),
        ("a.js", "function broken() {\n  if (x) {\n}\n\nfunction after() {\n}\n", "function after() {\n}"),
        ("a.go", "package a\nfunc broken( {\n\tif x {\n}\n\nfunc after() {\n}\n", "func after() {\n}"),
        ("a.rs", "fn broken() {\n    let x = (;\n    {\n}\n\nfn after() {\n}\n", "fn after() {\n}"),
        ("a.c", "int broken(void)\n{\n\tif (x) {\n}\n\nint after(void)\n{\n}\n", "int after(void)\n{\n}"),
        ("a.rb", "def broken\n  if x\nend\n\ndef after\nend\n", "def after\nend"),
    ],
)
async def test_a_syntax_error_spares_the_other_definitions(write, path, source, content):
    result = await read(write({path: source}), path, symbol="after")
    assert result.data["content"] == content
    assert "syntax errors" in result.text
    assert "after" not in (await read(write({}), path, symbol="broken")).data["content"]


async def test_damaged_sources_never_fail_or_give_lines_outside_the_file(write):
    chance = random.Random(6)
    async with nearfar.Toolkit(write({})) as toolkit:
        for (path, symbol), sample in [*(SAMPLES | GUESSED).items()] * 6:
            source = source_and_wanted(sample)[0]
            for _ in range(3):
                cut = chance.randrange(len(source) + 1)
                source = source[:cut] + chance.choice('{}()<>"#*.\né\f') + source[cut + chance.randrange(12) :]
            write({path: source})
            outline = await toolkit.call("read", {"path": path, "outline": True})
            assert outline.ok, (outline.text, source)
            for each in outline.data["definitions"]:
                assert 1 <= each["start_line"] <= each["end_line"] <= len(source.removesuffix("\n").split("\n")), source
            assert "failed" not in (await toolkit.call("read", {"path": path, "symbol": symbol})).text, source


async def test_a_dart_method_with_named_parameters_over_several_lines(write):
    method = (
        "  Future<int> load({\n    required int day,\n    void Function(int)? done,\n  }) async {\n    return day;\n  }"
    )
    root = write({"a.dart": f"class Tide {{\n{method}\n\n  int other() => 1;\n}}\n"})
    assert (await call(root, "read", path="a.dart", symbol="Tide.load")).data["content"] == method


async def test_without_a_path_code_comes_before_its_stub(write):
    root = write({"a.d.ts": "export declare function make(): void;\n", "a.js": "export function make() {}\n"})
    assert (await call(root, "read", symbol="make")).data["path"] == "a.js"


async def test_the_stub_of_an_es_module_yields_to_its_code_too(write):
    root = write({"a.d.mts": "export class Cart {}\n", "b.mjs": "export class Cart { total() {} }\n"})
    assert "total() {}" in (await call(root, "read", symbol="Cart")).text


async def test_definitions_that_lie_apart_are_not_titled_as_one_range(write):
    root = write({"a.py": "def one():\n    pass\n\n\ndef two():\n    pass\n\n\ndef three():\n    pass\n"})
    assert (await call(root, "read", symbol="one,three")).text.startswith("a.py\n1\tdef one")
    assert (await call(root, "read", symbol="two")).text.startswith("a.py:5-6\n")
