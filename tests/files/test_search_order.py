import pytest
from calling import call, places

from nearfar.languages.kinds import FileKind, file_kind


async def test_definitions_come_before_source_tests_docs_and_vendored_files(write):
    root = write(
        {
            "vendor/lib.py": "urlopen()\n",
            "README.md": "Call urlopen.\n",
            "app/main.py": "from net import urlopen\n",
            "app/test_main.py": "urlopen()\ndef urlopen(): ...\n",
            "compat.py": "class UrlOpen: ...\n",
            "net.py": "# urlopen opens\ndef urlopen_all(): ...\ndef urlopen(url): ...\n",
        }
    )
    assert places(await call(root, "search", pattern="urlopen")) == [
        *("net.py:3", "compat.py:1", "app/main.py:1", "net.py:1", "net.py:2"),
        *("app/test_main.py:2", "app/test_main.py:1", "README.md:1", "vendor/lib.py:1"),
    ]
    assert places(await call(root, "search", pattern="def urlopen"))[0] == "net.py:3"
    assert places(await call(root, "search", pattern=r"\burlopen\(", regex=True))[0] == "net.py:3"


async def test_a_definition_is_first_among_thousands_of_hits(write):
    root = write({f"a{n}.py": "    target()\n" * 500 for n in range(40)} | {"z.py": "def target(): ...\n"})
    assert places(await call(root, "search", pattern="target", limit=1)) == ["z.py:1"]


async def test_a_vendored_definition_is_first_when_the_source_has_none(write):
    root = write({"app.go": "\tParse()\n", "vendor/p.go": "func Parse() {\n"})
    assert places(await call(root, "search", pattern="Parse")) == ["vendor/p.go:1", "app.go:1"]


async def test_a_function_comes_before_its_prototype(write):
    root = write({"a.c": "\tmap(1, 2);\n", "include/m.h": "int map(int a,\n", "m.c": "int map(int a,\n"})
    assert places(await call(root, "search", pattern="map")) == ["m.c:1", "include/m.h:1", "a.c:1"]


def test_a_files_kind_is_judged_at_any_depth():
    assert file_kind("d/" * 2_000 + "intercom/tests/a.py") is FileKind.TEST
    assert file_kind("src/com/example/A.java") is FileKind.SOURCE


@pytest.mark.parametrize(
    ("extension", "use", "definition"),
    [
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
        ("cs", "        await name(x);", "    public async Task<int> name(int x)"),
        ("cs", "        x.name = 1;", "    public string name { get; set; }"),
        ("c", "int name(void);", "static inline struct page *name(int a,"),
        ("c", "EXPORT(name);", "name(int a)"),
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
        ("sh", "name --all", "package::name()"),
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
        ("h", "   memory explicitly via name() calls", "static inline __alloc_size(1) void *name(size_t size)"),
        ("h", "API(int) name(void);", "INLINE(int) name(void)"),
        ("h", "class name;", "class LIB_API name : public Base {"),
        ("h", "  using std::name;", "  using name = int;"),
        ("h", "#undef name", "#define\tname 1"),
        ("c", "\tname(x);", "void name(int x) __acquires(lock)"),
    ],
)
async def test_definitions_are_recognised(write, extension, use, definition):
    root = write({f"a.{extension}": f"{use}\r\n{definition}\r\n"})
    assert places(await call(root, "search", pattern="name")) == [f"a.{extension}:2", f"a.{extension}:1"]
