"""Which lines define a name, as `search` and `find_code` both judge it."""

import re

import pytest
from calling import places

import nearfar
from nearfar.languages.recognition import defining_lines
from nearfar.languages.registry import LANGUAGES, UNKNOWN, language_of
from nearfar.languages.roles import line_roles

# An extension, a use of the name, and its definition.
TYPES_AND_FUNCTIONS = [
    ("py", "    name(x)", "    async def name(self):"),
    ("py", "    f(name=1)", "name: int = 3"),
    ("js", "  name(function () {", "export default async function* name(a) {"),
    ("js", "  const x = name(a);", "  const name = async (a) => {"),
    ("js", "  if (name(a)) {", "  name(a, b) {"),
    ("js", "  name(a);", "Thing.prototype.name = function (a) {"),
    ("ts", "import type name from 'x';", "export interface name<T> {"),
    ("ts", "    return name(a);", "  private async name<T>(a: T): Promise<T> {"),
    ("go", "\tgo name(x)", "func (s *Server) name(x int) error {"),
    ("go", "\tvar x name", "type name struct {"),
    ("rs", "impl name {", "pub(crate) struct name<T> {"),
    ("rs", "    let name = 1;", "    pub const fn name() -> u8 {"),
    ("java", "        return name(x);", "    public static <T> Map<String, List<T>> name(int x) throws E {"),
    ("java", "        Foo a = new name();", "public final class name extends B {"),
    ("cs", "        await name(x);", "    public async Task<int> name(int x)\n    {"),
    ("cs", "        x.name = 1;", "    public string name { get; set; }"),
    ("c", "int name(void);", "static inline struct page *name(int a,\n\tint b)\n{"),
    ("c", "EXPORT(name);", "name(int a)\n{"),
    ("c", "struct name *make(void)", "struct name {"),
    ("h", "extern int name;", "#define name(x) (x)"),
    ("h", "struct name;", "} name;"),
    ("cpp", "  obj.name(1);", "std::vector<int> Thing::name(int a) const {"),
    ("rb", "    name(x)", "  def self.name(x)"),
    ("php", "    $this->name($x);", "    public static function name($x)"),
    ("kt", "    name(x)", "suspend fun <T> List<T>.name(x: Int) {"),
    ("swift", "    name(x)", "    public mutating func name(_ x: Int) {"),
    ("ex", "    name(x)", "  defp name(x) do"),
    ("hs", "main = name 1", "name :: Int -> IO ()"),
    ("lua", "  name(x)", "local function M.name(x)"),
    ("zig", "    name(x);", "pub fn name(x: u8) void {"),
    ("sh", "  name --all", "name() {"),
    ("sh", "name --all", "package::name()\n{"),
    ("js", "name()", "function name() {}"),
    ("swift", "    name(x)", "public final class name: NSObject {"),
    ("rs", "impl name for X {", "pub trait name: Send + Sync {"),
    ("scala", "    name(x)", "  private[xml] def name: String = {"),
    ("kt", "    name(x)", 'const val name = "x"'),
    ("ts", "    name(", "  private async name("),
    ("go", "\tx := name{}", "\tname struct {"),
    ("zig", "    name.f();", "    pub const name = struct {"),
    ("hs", "main = name 1", "name ::"),
    ("java", "        name(x);", "    public static @Nullable Element name(String query) {"),
    ("cs", "        x = name;", "    public bool name"),
    ("py", "    f(Name=1)", "    Name = 1"),
    ("h", "   memory explicitly via name() calls", "static inline __alloc_size(1) void *name(size_t size)\n{"),
    ("h", "API(int) name(void);", "INLINE(int) name(void)\n{"),
    ("h", "class name;", "class LIB_API name : public Base {"),
    ("h", "  using std::name;", "  using name = int;"),
    ("h", "#undef name", "#define\tname 1"),
    ("c", "\tname(x);", "void name(int x) __acquires(lock)"),
]
VALUES = [
    ("rs", "    retry(NAME);", "pub static NAME: u32 = 3;"),
    ("rs", "    retry(NAME);", "static mut NAME: u32 = 3;"),
    ("rs", "    retry(Self::NAME);", "impl A {\n    const NAME: u32 = 3;\n}"),
    ("rs", "    A::Name => 1,", "enum A {\n    /// One.\n    Name(u8),\n}"),
    ("rs", "    a.name", "pub struct A<T>\nwhere\n    T: Send,\n{\n    name: T,\n}"),
    ("c", "\tname++;", "static int name;"),
    ("c", "extern int name;", "unsigned long name __read_mostly = 3;"),
    ("c", "\tuse(name);", "const char *const name[] = {\n};"),
    ("c", "\tuse(name);", "int first, *name;"),
    ("h", "\treturn NAME;", "enum {\n\tFIRST,\n\tNAME\t= 2,\n};"),
    ("h", "\treturn NAME;", "typedef enum { FIRST, NAME } kind;"),
    ("h", "\ta->name = 1;", "struct a\n{\n#ifdef B\n\tunsigned name:1;\n#endif\n};"),
    ("c", "\ta->name(1);", "struct a {\n\tint (*name)(int);\n};"),
    ("cpp", "  use(name);", "class A {\n public:\n  std::map<int, B> name;\n};"),
    ("cpp", "  use(Name);", "struct A {\n  static constexpr int Name = 3;\n}"),
    ("java", "    use(NAME);", "class A {\n  private static final int NAME = 3;\n}"),
    ("java", "    use(NAME);", "interface A\n    extends B {\n  int NAME = 3;\n}"),
    ("java", "    use(A.NAME);", 'enum A {\n  FIRST("a"),\n  NAME("b");\n}'),
    ("java", "    use(A.NAME);", "public enum A { FIRST, NAME }"),
    ("cs", "    use(A.Name);", "enum A\n{\n    First = 1, Name = 2\n}"),
    ("cs", "    use(Name);", "class A\n{\n    const int Name = 3;\n}"),
    ("py", "use(A.NAME)", "class A(Enum):\n    NAME = auto()"),
    ("py", "use(A.name)", 'class A(Enum):\n    """Doc."""\n\n    name = 1'),
    ("py", "use(a.name)", "@dataclass\nclass A:\n    name: str"),
    ("py", "use(a.name)", "class A:\n    def __init__(self):\n        self.name = 1"),
    ("py", "use(NAME)", 'NAME = """\ntext\n"""'),
    ("py", "use(name)", "try:\n    import a\nexcept ImportError:\n    name = None"),
    ("go", "\tuse(Name)", "const (\n\tFirst = iota\n\tName\n)"),
    ("go", "\tuse(name)", "var (\n\tname = 3\n)"),
    ("go", "\tuse(a.name)", "type A struct {\n\tfirst, name []byte\n}"),
    ("ts", "  use(A.Name);", "export const enum A {\n  Name,\n}"),
    ("ts", "  use(a.name);", "interface A {\n  name?: string;\n}"),
    ("ts", "  use(this.name);", "class A {\n  private readonly name: B;\n}"),
    ("js", "  use(A.name);", "class A {\n  static name = 3;\n}"),
    ("rb", "  use(NAME)", "module A\n  NAME = 3\nend"),
    ("rb", "  use(a.name)", "class A\n  attr_reader :first, :name\nend"),
    ("php", "  use(A::NAME);", "class A {\n  const NAME = 3;\n}"),
    ("php", "  use($a->name);", "class A {\n  protected ?int $name = null;\n}"),
    ("php", "  use(A::Name);", "enum A: int {\n  case Name = 1;\n}"),
    ("kt", "  use(A.NAME)", "enum class A {\n  FIRST,\n  NAME\n}"),
    ("kt", "  use(a.name)", "data class A(\n  val name: Int,\n)"),
    ("swift", "  use(.name)", "enum A {\n  case first, name\n}"),
    ("scala", "  use(A.name)", "object A {\n  val name = 3\n}"),
    ("dart", "  use(a.name);", "class A {\n  final int name;\n}"),
    ("proto", "// Set name.", "message A {\n  repeated string name = 1;\n}"),
    ("zig", "    use(a.name);", "const A = struct {\n    name: u8,\n};"),
    ("ex", "    use(@name)", "defmodule A do\n  @name 3\nend"),
    ("erl", "  use(?NAME),", "-define(NAME, 3)."),
    ("sh", "echo $NAME", "readonly NAME=3"),
]


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    root, cache = tmp_path_factory.mktemp("samples"), tmp_path_factory.mktemp("cache")
    async with nearfar.Toolkit(root, settings=nearfar.Settings(cache_dir=str(cache))) as toolkit:
        yield toolkit, root


@pytest.mark.parametrize(("number", "sample"), list(enumerate(TYPES_AND_FUNCTIONS + VALUES)), ids=str)
async def test_search_and_find_code_both_put_the_definition_first(shared, number, sample):
    (toolkit, root), (extension, use, definition) = shared, sample
    name = re.search(r"\bname\b", definition, re.IGNORECASE)
    line = definition.count("\n", 0, name.start()) + 1
    (folder := root / str(number)).mkdir()
    (folder / f"a.{extension}").write_bytes(f"{use}\r\n".encode())
    (folder / f"b.{extension}").write_bytes(f"{definition}\n".replace("\n", "\r\n").encode())

    searched = await toolkit.call("search", {"pattern": name[0], "path": folder.name})
    assert places(searched) == [f"{number}/b.{extension}:{line}", f"{number}/a.{extension}:1"]
    found = await toolkit.call("find_code", {"query": name[0], "path": folder.name})
    assert found.data["results"][0]["path"] == f"{number}/b.{extension}"
    assert name[0] in [re.split(r"\W", each)[-1] for each in defined(f"b.{extension}", definition)]


def defined(path, text):
    return [each.name for each in defining_lines(path, text, line_roles(text))]


@pytest.mark.parametrize(
    ("path", "source", "names"),
    [
        ("a.py", "class A:\n    def f(self):\n        local = 1\n    field = g(\n        key=1\n    )", "A f field"),
        ("a.c", "struct a {\n\tint field;\n};\nint f(void)\n{\n\tint local;\n\tfor_each(x) {\n\t}\n}", "a field f"),
        ("a.c", "enum a { B };\nint table[] = {\n\tB,\n};", "B a table"),
        ("A.java", "class A {\n  void f() {\n    int local = 1;\n    object o = g();\n  }\n}", "A f"),
        ("a.rs", "fn f() -> A {\n    A {\n        key: 1,\n    }\n}", "f"),
        ("a.go", "type A struct {\n}\n\nfunc f() {\n\tvar local int\n}", "A f"),
        ("a.js", "const a = {\n  key: 1,\n};\nexport default a;", "a"),
    ],
)
def test_locals_and_keys_are_not_taken_for_members(path, source, names):
    assert defined(path, source) == names.split()


def test_each_rule_finds_the_name_in_its_example():
    listed = {rule for language in (*LANGUAGES, UNKNOWN) for rule in language.rules}
    for rule in listed | {member for each in listed for member in each.members}:
        found = re.match(rule.pattern, f"{rule.example}\n")
        assert found, rule.example
        assert len(found.groups()) == 1, rule.example
        assert found[1].lower().endswith("name") or (rule.members and found[1] in ("", "__init__")), rule.example


def test_no_file_name_belongs_to_two_languages():
    files = [file for language in LANGUAGES for file in language.files.split()]
    assert len(files) == len(set(files))


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("src/A.PY", "", "Python"),
        ("a.d/Rakefile", "", "Ruby"),
        ("bin/go", "#!/usr/bin/env -S python3.12 -u\n", "Python"),
        ("bin/go", "#!/bin/bash\r\n# python\n", "Shell"),
        ("bin/go", "", "Unknown"),
        ("a.rb", "#!/bin/sh\n", "Ruby"),
    ],
)
def test_a_language_is_known_by_extension_name_or_interpreter(path, text, name):
    assert language_of(path, text).name == name
