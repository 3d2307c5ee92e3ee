"""`references` in each parsed language.

In a sample, `== path` starts a file. A line that starts with `D` is a definition, with `+` a certain use and with `?` a
possible one. No other line may be listed.
"""

import asyncio
import os
import random
import shutil

import pytest
from calling import call

import nearfar
from nearfar.languages import registry
from nearfar.languages.registry import Language, language_of
from nearfar.runtime.workers import Workers

SAMPLES = {
    ("Python function", "load"): """
== src/shop/io.py
D def load(path):
+     return load(path)  # load again
  def other(load):
      return load("load")
  class Cart:
+     def fill(self, load=load):
          return self.load(), load
      def load(self): ...
+     def empty(self): load()
== src/shop/__init__.py
+ from .io import load as fetch
  from . import io
== src/shop/all.py
  from .io import *
? __all__ = ["load"]
+ load()
== tests/test_a.py
  import json, shop.io
  import shop.io as files
+ from shop import fetch
+ shop.io.load()
+ files.load()
+ fetch()
  json.load()
  print(load=1)
  [load for load in ()]
  def use(module):
?     module.load()
== tests/test_b.py
  from json import load
  load()
""",
    ("Python method", "Cart.add"): """
== shop.py
  from typing import Optional
  class Cart:
D     def add(self): ...
      def twice(self):
+         self.add()
      def __enter__(self):
          return self
      @classmethod
      def make(cls):
          return cls()
  class Gift(Cart):
      def wrap(self):
+         super().add()
  class Strict(Cart):
?     def add(self): ...
  class Sum:
      def add(self):
          self.add()
  class Shop:
      def __init__(self, spare: "Optional[Cart]"):
          self.cart, self.other = None, None
          self.spare = spare
      @property
      def carts(self) -> list[Gift]: ...
  def use(a: Cart | None, b, shop: Shop, sum: Sum, seen: set):
+     a.add()
?     b.add()
+     shop.spare.add()
+     shop.carts[0].add()
      for cart in shop.carts:
+         cart.add()
      with Gift() as gift:
+         gift.add()
+     Cart.make().add()
      sum.add()
      seen.add(1)
      add()
""",
    ("Python class", "Cart"): """
== a.py
D class Cart: ...
+ def f(a: "list[Cart]"): ...
  print("Cart")
+ class B(Cart): ...
== README.md
  A Cart holds things.
== b.pyx
? cdef Cart c
""",
    ("TypeScript function", "parse"): """
== src/parse.ts
D export default function parse(a: string): void;
D export default function parse(a: any) {}
== src/index.ts
+ export { default as read } from "./parse.js";
== src/all.ts
  export * from "./index";
== tsconfig.json
  { "compilerOptions": { "paths": { "@/*": ["./src/*"] } } } // aliases
== app/a.tsx
+ import anything from "../src/parse";
+ import { read as load } from "@/all";
  import * as all from "../src";
  import { parse } from "node:path";
+ anything();
+ const o = { load };
+ all.read();
  parse(JSON.parse("parse"));
  function f(anything) { anything(); }
  { const load = 1; load; }
""",
    ("TypeScript interface", "Shape.area"): """
== a.ts
  export interface Shape {
D   area(): number;
  }
  interface Unit extends Shape {
?   area(): 1;
  }
  class Circle implements Shape {
+   area() { return 1; }
  }
  class Field {
    constructor(private shape: Shape, readonly all: Array<Shape>) {}
    async sum(find: Promise<Shape | undefined>, any) {
+     this.shape.area();
+     const o = { a: this.all[0].area() };
+     (await find)?.area();
+     const { area } = this.shape;
?     area();
?     any.area();
?     new Circle().area();
    }
  }
? const square = { area: () => 1 };
""",
    ("CommonJS", "send"): """
== lib/mail.js
D function send() {}
+ module.exports = { send };
== app.js
+ const { send: post } = require("./lib/mail");
  const mail = require("./lib/mail");
+ post();
+ mail.send();
  function Box() {}
  Box.prototype.send = function () { this.send(); };
  new Box().send();
""",
    ("Go", "Store.Get"): """
== go.mod
  module example.com/shop
== store/store.go
  package store
  type Store struct{}
  func New() (*Store, error) { return nil, nil }
== store/get.go
  package store
D func (s *Store) Get() {}
+ func (s *Store) Twice() { s.Get() }
== main.go
  package main
  import (
      "net/http"
      "example.com/shop/store"
  )
  type Cached struct{ *store.Store }
  type Getter interface {
?     Get()
  }
  type Other struct{}
  func (o Other) Get() {}
  func main(all []Cached, g Getter) {
      s, err := store.New()
+     s.Get()
      for _, each := range all {
+         each.Get()
      }
      http.Get("Get")
      Other{}.Get()
?     g.Get()
  }
""",
    ("Go function", "limit"): """
== a.go
  package a
D func limit() int { return 1 }
== b.go
  package a
  func f(x T) {
+     limit := limit()
      use(limit, x.limit)
  }
== other/c.go
  package other
  func f() { limit := 2; use(limit) }
""",
    ("Rust", "Stack.push"): """
== src/stack.rs
  pub struct Stack { push: u8 }
  impl Stack {
      pub fn new() -> Self { Stack { push: 1 } }
D     pub fn push(&self) { self.push; }
+     fn twice(&self) { self.push(); }
  }
== src/lib.rs
  mod stack;
  pub use stack::Stack as Pile;
  mod tests {
      use super::*;
      fn f(a: &Box<Pile>, b: Vec<u8>, c: Option<crate::stack::Stack>) {
+         a.push();
          b.push(1);
+         c.unwrap().push();
          let d = Pile::new();
+         assert!(d.push());
+         Pile::push(&d);
?         unknown().push();
      }
  }
""",
    ("TypeScript type parameter", "Values"): """
== a.ts
D export type Values = string[];
  export type First<Values> = Values extends [infer H] ? H : never;
+ export type All<T> = Values | T;
""",
    ("Rust arity", "Kiln.fire"): """
== src/lib.rs
  struct Kiln;
  impl Kiln {
D     fn fire(&self, /* a, */ heat: (u8, u8)) {}
  }
  fn run() {
?     other::make().fire((1, 2));
      other::make().fire();
      other::make().fire(1, 2);
  }
""",
    ("Rust trait", "Show.show"): """
== src/main.rs
  trait Show {
D     fn show(&self);
  }
  struct A;
  impl Show for A {
+     fn show(&self) {}
  }
+ fn f<T: Show>(a: T, b: &dyn Show) { a.show(); b.show(); }
  fn show() {}
""",
    ("Java", "Cart.size"): """
== main/shop/Cart.java
  package shop;
  public class Cart {
      int size;
D     public int size() { return size; }
D     public int size(int more) {
+         return size() + more;
      }
      static Cart of() { return null; }
  }
== test/app/Use.java
  package app;
  import java.util.List;
  import shop.*;
  class Use extends Cart {
      List<Cart> carts;
      void f(Object o) {
          carts.size();
+         carts.get(0).size();
          var cart = Cart.of();
+         run(cart::size);
+         ((Cart) o).size();
+         new Runnable() { void run() { size(); } };
?         carts.forEach(each -> each.size());
      }
  }
""",
    ("Java class", "Cart"): """
== shop/Cart.java
  package shop;
D public class Cart {
+     Cart() {}
  }
== web/Cart.java
  package web;
  class Page { class Cart {} Cart c; }
== app/Use.java
  package app;
+ import shop.Cart;
+ class Use { Cart c = new Cart(); }
== app/Use.kt
? val c = Cart()
""",
    ("C#", "Cart.Add"): """
== Shop/Cart.cs
  namespace Shop;
  public partial class Cart {
D     public void Add<T>(T a) {}
  }
== Shop/Cart.More.cs
  namespace Shop;
  public partial class Cart {
+     void Twice() { Add(1); this.Add<int>(2); }
  }
== App/Use.cs
  using Shop;
  namespace App {
      class Use {
          Cart Cart { get; }
          void F(List<int> numbers) {
+             Cart?.Add(1);
              var made = new Cart();
+             made.Add(1);
              numbers.Add(1);
          }
      }
  }
""",
    ("C", "buffer.grow"): """
== buffer.h
D int grow(int by);
? #define DOUBLE(n) grow(n)
== buffer.c
D int grow(int by) { return by; }
== main.c
  struct ops { int grow; };
  int main(struct ops *o) {
+     grow(1);
      o->grow = 1; /* grow */
      { int grow = 2; return grow; }
  }
== other.c
  static int grow(void) { return grow(); }
""",
    ("C++", "shop::Cart::add"): """
== cart.h
  namespace shop {
  class Cart {
D   void add(int a);
    void twice();
  };
  struct Sum { void add(); };
  }
== cart.cc
  namespace shop {
D void Cart::add(int a) {}
+ void Cart::twice() { add(1); }
  }
== main.cc
  #include "cart.h"
  using namespace shop;
  void f(std::unique_ptr<Cart> a, shop::Sum &b) {
+   a->add(1);
    b.add();
    auto c = new shop::Cart();
+   c->add(2);
+   auto d = &shop::Cart::add;
  }
""",
    ("PHP", "Cart::add"): """
== src/Cart.php
  <?php
  namespace App\\Shop;
  class Cart {
      private $add;
D     public function add() { $this->add; }
      public static function make(): static {}
+     function twice() { $this->add(); }
  }
== src/Page.php
  <?php
  namespace App\\Web;
  use App\\Shop\\Cart as Basket;
  class Page {
      function __construct(private Basket $basket) {}
      function add($any, $add) {
+         $this->basket->add();
+         Basket::make()?->add();
          $made = new \\App\\Shop\\Cart();
+         $made->add();
          $this->add($add);
?         $any->add();
      }
  }
""",
    ("Ruby", "Shop::Cart#add"): """
== lib/shop/cart.rb
  module Shop
    class Cart
D     def add(item); end
      def twice
+       add 1
      end
      def local(add)
        add
      end
    end
  end
== lib/shop/gift.rb
  module Shop
    class Gift < Cart
+     def wrap; self.add(1); end
    end
  end
== app.rb
  cart = Shop::Cart.new
+ cart.add(1)
? anything.add(1)
? cart.send(:add)
  puts "add" # add
""",
    ("Go constant", "Max"): """
== go.mod
  module example.com/m
== lib/a.go
  package util
D const Max = 1
  type Names map[int]string
  type Range struct{ Max int }
? var names = Names{Max: "a"}
  var span = Range{Max: 1}
== main.go
  package main
  import "example.com/m/lib"
? var most = util.Max
""",
    ("Rust macros", "load"): """
== Cargo.toml
  [package]
  name = "shop"
== src/io.rs
D pub fn load() {}
== src/lib.rs
  pub mod io;
  macro_rules! reload { () => {
+     $crate::io::load()
  }; }
+ fn a() { assert!(self::io::load()); }
  fn b() { assert!(std::io::load()); }
== tests/a.rs
+ fn c() { assert!(shop::io::load()); }
""",
    ("Rust constant", "MAX"): """
== src/lib.rs
D const MAX: u8 = 1;
  fn a() {
+     println!("at most {MAX:?}");
      println!("MAX {{MAX}}");
      vec!["{MAX}"];
      u8::MAX;
  }
""",
    ("Rust tuple", "Cart.add"): """
== src/lib.rs
  struct Cart;
D impl Cart { fn add(&self) {} }
  fn a(pair: (Cart, u8)) {
?     pair.0.add();
?     assert!(pair.0.add());
  }
""",
    ("C# extension method", "Shout"): """
== Words.cs
  static class Words {
D     public static string Shout(this object text) => "";
      static void Try(List<int> numbers) {
?         "a".Shout();
?         numbers.Shout();
      }
  }
""",
    ("C# attribute", "AuditAttribute"): """
== AuditAttribute.cs
D class AuditAttribute : Attribute {}
== Cart.cs
? [Audit]
  class Cart {
?     [Shop.Audit(1)]
      void Audit() {}
  }
""",
    ("C# property named after its type", "Shop.Color"): """
== Color.cs
  namespace Shop;
D enum Color { Red }
== Pen.cs
  namespace Shop;
  class Pen {
+     Color Color { get; set; }
?     object A() => Color.Red;
+     bool B(object o) => o is Color;
+     object C(object o) => o as Color;
      object D() => Color;
  }
""",
    ("C extern in a function", "load"): """
== a.c
D int load(void) { return 0; }
== b.c
  int run(void) {
+     extern int load(void);
+     return load();
  }
== c.cpp
  struct Shop {
+     int all() { return ::load(); }
      int load() { return load(); }
  };
""",
    ("C++ containers", "Cart::add"): """
== a.cpp
D struct Cart { void add(); };
  void run(std::vector<Cart> carts, std::vector<Cart>::iterator at, Cart *row) {
?     carts[0].add();
?     at->add();
+     row[0].add();
  }
""",
    ("PHP loops and callables", "Cart::add"): """
== a.php
  <?php
D class Cart { function add() {} }
  class Sum { function add() {} }
  function run(array $all) {
      $a = new Sum; $b = new Sum; $c = new Sum;
      foreach ($all as $key => &$a) {
?         $a->add();
      }
      [$b] = $all;
?     $b->add();
      foreach ($c as $d) { $c->add(); }
?     array_map([$a, 'add'], $all);
?     array_map('Cart::add', $all);
      return ['a' => 1, 'b' => 'add'];
  }
""",
    ("Python tuple", "Cart.add"): """
== a.py
  class Cart:
D     def add(self): ...
  class Sum:
      def add(self): ...
  def run(first: tuple[Cart, Sum], last: tuple[Sum, Cart], carts: tuple[Cart, ...]):
?     first[0].add()
?     last[0].add()
+     carts[0].add()
""",
    ("Rust locals", "load"): """
== src/lib.rs
D fn load() {}
  fn a(next: Option<fn()>) {
      if let Some(load) = next { load() } else {
+         load()
      }
      match next { load @ Some(_) => load, _ => None };
      assert!(all.any(|load| load()));
      vec![Truck { load: 1 }];
  }
""",
    ("Ruby locals", "load"): """
== a.rb
D def load; end
  def a; load ||= 1; load; end
  def b; first, *load = 1, 2; load; end
  def d(x); case x; in {a: load} then load; end; end
+ def c; load; end
""",
    ("C# members as keys", "Cart.Size"): """
== Cart.cs
  record Cart {
D     public int Size { get; init; }
      void A(Cart cart) {
?         var other = new { Size = 1 };
          var (Size, rest) = Split();
      }
  }
  class Box {
      int Size;
      void B(Cart cart) {
+         var copy = cart with { Size = 2 };
?         var isOne = cart is { Size: 1 };
      }
  }
""",
    ("Kotlin method", "Cart.add"): """
== shop/Model.kt
  package shop
  open class Cart {
D     fun add(item: Int) {}
      fun twice() {
+         add(1)
      }
  }
  class Sum {
      fun add(item: Int) {}
  }
== app/Use.kt
  package app
  import shop.Cart as Basket
  import shop.Sum
  fun fill(cart: Basket, sum: Sum, list: MutableList<Int>) {
+     cart.add(1) // add
      sum.add(1)
      list.add(1)
      val other = Basket()
+     other.add(2)
?     unknown().add(3)
?     with(cart) { add(4) }
      println("add")
  }
  class Gift : Basket() {
?     fun wrap(sum: Sum) = sum.apply { add(5) }
  }
== app/Old.java
? class Old { void f(shop.Cart cart) { cart.add(1); } }
""",
    ("Kotlin extension", "Cart.total"): """
== a.kt
  package shop
  class Cart
  class Till
D fun Cart.total(): Int = 1
  fun Till.total(): Int = 2
  fun use(cart: Cart, till: Till, list: List<Int>) {
+     cart.total()
      till.total()
      list.total()
?     unknown().total()
  }
""",
    ("Kotlin name in a string", "limit"): """
== a.kt
D val limit = 3
+ val a = "at most $limit"
  val b = "the limit"
  fun f(limit: Int) = limit
""",
    ("Swift method", "Cart.add"): """
== Sources/Cart.swift
  class Cart {
D     func add(item: Int) {}
  }
  extension Cart {
+     func twice() { add(item: 1) }
  }
  struct Sum: Hashable {
      func add(item: Int) {}
  }
== Sources/Use.swift
  func fill(cart: Cart?, sum: Sum) throws {
      guard let own = cart else { return }
+     try own.add(item: 1) // add
      sum.add(item: 1)
?     unknown().add(item: 1)
      unknown().add(to: 1)
      let add = { }
      add()
  }
""",
    ("Scala method", "Repo.insert"): """
== a.scala
  package shop
  object Repo {
D   def insert(row: Int): Int = row
  }
  object Other {
    def insert(row: Int): Int = row
+   def use = Repo.insert(1) // insert
?   def more(x: Unknown) = x insert 1
  }
  class Till { def sell = Other.insert(1) }
""",
    ("Dart function", "total"): """
== pubspec.yaml
  name: shop
== lib/sums.dart
D int total(int a) => a;
== lib/shop.dart
  export 'sums.dart';
== test/a.dart
  import 'package:shop/shop.dart';
  import 'package:shop/sums.dart' as sums;
  void main() {
+   total(1); // total
+   sums.total(2);
  }
  int other(int total) => total;
""",
    ("Elixir function", "Shop.Repo.insert"): """
== repo.ex
  defmodule Shop.Repo do
    @doc "insert a row"
D   def insert(row), do: row
+   def twice(row), do: row |> insert()
  end
== till.ex
  defmodule Shop.Till do
    alias Shop.{Repo, Cart}
    alias Shop.Repo, as: Store
+   def a(row), do: Repo.insert(row)
+   def b(rows), do: Enum.map(rows, &Store.insert/1)
    def c(insert), do: {:insert, List.insert(insert)}
?   def d(repo), do: repo.insert(1)
  end
""",
    ("Lua function", "cart.add"): """
== lua/shop/cart.lua
  local M = {}
D function M.add(item) end
  return M
== lua/shop/use.lua
  local cart = require("shop.cart")
  local sum = { add = function() end }
+ cart.add(1) -- add
  sum.add(1)
? unknown:add(1)
""",
    ("shell function", "log::info"): """
== lib.sh
D log::info() { echo "$1"; }
+ log::info a # log::info
== run.sh
? out="$(log::info b)"
  echo "see log::info"
""",
    ("SQL table", "shop.orders"): """
== schema.sql
D CREATE TABLE shop."orders" (id integer);
  -- orders
+ SELECT 1 FROM ORDERS;
  SELECT 'no orders' FROM old.orders;
? SELECT count(*) AS orders;
== app.py
? run("DELETE FROM orders")
  print("no orders")
""",
    ("Terraform variable", "var.region"): """
== net/variables.tf
D variable "region" {}
  locals {
    region = "region"
+   name   = "a-${var.region}"
    other  = var.config.region
  }
== main.tf
  module "net" {
    source = "./net"
+   region = local.region
  }
""",
    ("Vue component", "PriceTag"): """
== price-tag.vue
D <template><b /></template>
== Shop.vue
  <template>
+   <price-tag />
    <!-- <PriceTag /> -->
    <p>A PriceTag</p>
  </template>
  <script setup>
+ import PriceTag from './price-tag.vue'
  </script>
""",
    ("Svelte template", "total"): """
== A.svelte
  <script>
D   function total(a) {}
  </script>
+ {#if total(1)}total{/if}
  <p title="total">total</p>
+ <button onclick={() => total({ a: 1 })} />
""",
    ("JavaScript dynamic import", "preheat"): """
== oven.ts
D export function preheat() {}
== cook.ts
  async function a() {
+   const { preheat } = (await import('./oven.js')) as Oven;
+   preheat();
  }
? import('./oven.js').then(({ preheat: warm }) => {
?   warm();
  });
""",
    ("JavaScript subpath import", "Ledger"): """
== package.json
  {"imports": {"#core/*": {"default": "./app/*.js"}}}
== app/ledger.ts
D export default class Ledger {}
== till.ts
+ import Books from '#core/ledger'
+ new Books()
""",
    ("C function in a macro", "drop"): """
== a.c
D API(void drop(int n))
  {
  }
+ void use(void) { drop(1); }
""",
    ("C function beside a struct", "stat"): """
== a.c
  struct stat { int size; };
D int stat(struct stat *out) { return 0; }
  struct stat all[2];
+ int use(void) { return stat(all); }
""",
    ("C struct beside a function", "struct stat"): """
== a.c
D struct stat { int size; };
  int stat(void) { return 0; }
+ struct stat all[2];
  int use(void) { return stat(); }
""",
    ("Ruby attribute", "Cart.size"): """
== a.rb
  class Cart
D   attr_reader :owner, :size
+   def empty? = size == 0
  end
+ Cart.new.size
""",
    ("PHP letter case", "Cart.addItem"): """
== a.php
  <?php
  class Cart {
D   function addItem() {}
  }
== b.php
  <?php
+ (new CART())->additem();
  $additem = 1;
""",
    ("Java overload", "Numbers.parse(String, int)"): """
== Numbers.java
  class Numbers {
    int parse(String text) { return 0; }
D   int parse(String text, int radix) { return 0; }
    int parse(byte[] bytes, int radix) { return 0; }
    void use(String text, byte[] bytes) {
      parse(text);
+     parse(text, 2);
+     parse("1", 2);
      parse(bytes, 2);
?     parse(Unknown.get(), 2);
    }
  }
""",
    ("Java constructor", "A(int)"): """
== A.java
D class A {
    A(int x) {}
    A() {}
    static class Inner { Inner(int x) {} }
  }
  class B extends A {
+   B() { super(2); }
    Object inner = new A.Inner(1);
+   Object one = new A(1);
  }
""",
    ("JavaScript default by name", "make"): """
== a.ts
D export default function make() {}
== b.ts
  import * as all from './a'
+ all.default()
+ const { default: own } = await import('./a')
+ own()
""",
    ("Vue loop variable", "item"): """
== A.vue
  <script setup>
D const item = 1
+ console.log(item)
  </script>
? <template><i v-for="item in all">{{ item }}</i></template>
""",
    ("Terraform resource beside data", "bucket.logs"): """
== a.tf
D resource "bucket" "logs" {}
  data "bucket" "logs" {}
+ output "a" { value = bucket.logs[0].arn }
  output "b" { value = data.bucket.logs.arn }
""",
    ("Swift overload", "move(to:)"): """
== a.swift
D func move(to place: Int) {}
  func move(by step: Int) {}
+ let held = move(to:)
+ move(to: 1)
  move(by: 1)
""",
    ("Elixir overload", "insert/2"): """
== a.ex
  defmodule A do
    def insert(row), do: row
D   def insert(%{} = row, opts), do: row
D   def insert(row, opts), do: row
+   def a(row), do: row |> insert([])
    def b(row), do: insert(row)
  end
""",
    ("a language without a parser", "total"): """
== a.zig
D fn total() u8 {}
? const a = total();
  const subtotal = 2;
""",
}


def files_and_marks(sample):
    files, marks = {}, {"D": set(), "+": set(), "?": set(), " ": set()}
    for line in sample.strip("\n").split("\n"):
        if line.startswith("== "):
            files[path := line[3:]] = []
        else:
            files[path].append(line[2:])
            marks[line[0]].add((path, len(files[path])))
    return files, marks


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    """One toolkit and its root for the many samples, since each toolkit starts a parser process."""
    async with nearfar.Toolkit(root := tmp_path_factory.mktemp("samples")) as toolkit:
        yield toolkit, root


@pytest.mark.parametrize(("title", "symbol"), SAMPLES)
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
async def test_lists_exactly_the_marked_lines(shared, title, symbol, line_end, encoding):
    (toolkit, root), (files, marks) = shared, files_and_marks(SAMPLES[title, symbol])
    for path, lines in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes("".join(line + line_end for line in lines).encode(encoding))
    result = await toolkit.call("references", {"symbol": symbol})
    for entry in root.iterdir():  # Folders too: where letter case is ignored, `shop` would stand in for `Shop`.
        (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
    assert result.ok, result.text
    found = {(each["path"], each["line"]): "D" for each in result.data["definitions"]}
    found |= {(use["path"], use["line"]): "+" if use["certain"] else "?" for use in result.data["references"]}
    wrong = {
        files[path][line - 1]: f"{found.get((path, line), ' ')!r} for {mark!r}"
        for mark, places in marks.items()
        for path, line in places
        if found.get((path, line), " ") != mark
    }
    assert not wrong, f"{wrong}\n{result.text}"
    assert all(use["text"] == files[use["path"]][use["line"] - 1] for use in result.data["references"])


@pytest.mark.parametrize("seed", range(3))
async def test_damaged_code_never_stops_the_parser(write, seed):
    chance, root = random.Random(seed), write({})
    async with nearfar.Toolkit(root) as toolkit:
        for number, ((_, symbol), sample) in enumerate(SAMPLES.items()):
            for path, lines in files_and_marks(sample)[0].items():
                kept = (character for character in "\n".join(lines) if chance.random() > 0.02)
                write({f"{number}/{path}": "".join(kept)})
            result = await toolkit.call("references", {"symbol": symbol})
            assert result.ok and "stopped" not in result.text, result.text


async def test_a_language_with_a_grammar_and_no_resolver_gives_possible_uses(write, monkeypatch):
    # The look-up runs here, and not in a worker, which would not know the new language.
    monkeypatch.setattr(Workers, "run", lambda _, job, *arguments, **__: asyncio.to_thread(job, *arguments))
    java = language_of("A.java")
    monkeypatch.setitem(registry._BY_FILE, ".jav", Language("Jav", ".jav", java.rules, java.grammar))
    source = 'class A {\n  void load() {}\n  // load\n  String s = "load";\n  void f(B b) { b.load(); }\n}\n'
    root = write({"A.jav": source, "C.java": "class C { void g(A a) { a.load(); } }\n"})
    result = await call(root, "references", symbol="A.load")
    assert result.data["definitions"] == [{"path": "A.jav", "line": 2, "name": "A.load"}]
    uses = [(each["path"], each["line"], each["certain"]) for each in result.data["references"]]
    assert uses == [("A.jav", 5, False), ("C.java", 1, False)]
    assert "1 in comments, 1 in strings" in result.text
