"""How right the answers about structure are, with Pygments' lexers as an independent truth.

    structure.py definitions FOLDER...   definitions outlined, and read to their true end
    structure.py uses FOLDER...          listed uses that are outside comments, and calls that are listed
    structure.py regions FOLDER...       `search` with only=code, comments and strings
    structure.py java PROJECT...         subtypes and callers, against PROJECT.calls from JavaCalls.java
    structure.py speed DJANGO            beside the plain search and the `ast-grep` command

Each folder is measured in its commonest parsed language. A definition is a keyword and a name, outside functions. Its
true end is the bracket or `end` that closes it.
"""

import argparse
import asyncio
import random
import re
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from nearfar import Settings, Toolkit
from nearfar.languages.outline import outline_of
from nearfar.languages.registry import language_of

LEXERS = {"C#": "csharp", "C++": "cpp", "Shell": "bash", "SQL": "postgres", "Vue": "typescript", "Svelte": "typescript"}
_SCRIPT = r"\b(?:function|class|interface) (\w+)"
# The group is the name. Values count only where they are not local.
DEFINITIONS = {
    "Kotlin": r"(?<!:)\b(?:class|interface|object|typealias|fun|va[lr]) (?!interface)"
    r"(?:<.*?> )?(?:[\w<>?,* .]+?\.)?(\w+)(?![\w.<?]*\.)",
    "Swift": r"\b(?:(?:class|struct|enum|protocol|actor|typealias|func|let|var) (?!func|var|let)(\w+)"
    r"|(?<!\.)(init)\??[(<])",
    "Scala": r"\b(?:class|trait|object|def|va[lr]|type) (\w+)\b(?![_(]\W*=>|[^\s\w(\[:{])",
    "Dart": r"(?m)\b(?:class|enum|mixin) (?!class)([\w$]+)|"
    r"^ {0,2}(?:static )?(?!return|await)[A-Za-z][\w<>?, ]*[\w>?] "
    r"(?:get (\w+)|(?!Function|operator)(\w+)(?:<\w+>)?\()",
    "Elixir": r"(?m)^ *def(?:p|macrop?|module|protocol)? (?:\w+\.)*(?!unquote)(\w+[?!]?)(?![\w?!]| [^d])",
    "Lua": r"\bfunction (?:\w+[.:])*(\w+)|(\w+) = function\b",
    "Shell": r"(?m)^ *(?:function ([\w:.-]+)|([\w:.-]+) ?\(\)\s*[{(])",
    "SQL": r"(?im)^create (?:or replace )?(?:unique |materialized )?"
    r"(?:table|view|function|procedure|trigger|index|type) "
    r"(?:if not exists )?(?!on )(?:\S+\.)?[\"`\[]?(\w+)",
    "Terraform": r'(?m)^(?:resource|data|variable|output|module) (?:"[\w-]+" (?="))?"([\w-]+)"',
    "Vue": _SCRIPT,
    "Svelte": _SCRIPT,
}
WORD_BRACKETS = {"Elixir": r"(?<![:.])\b(?:do|fn|end)\b(?![:?])", "Lua": r"\b(?:function|if|do|end)\b"}


def files_of(folder):
    paths = [each for each in sorted(folder.rglob("*")) if each.is_file() and ".git" not in each.parts]
    paths = [each for each in paths if each.stat().st_size < 500_000 and "node_modules" not in each.parts]
    names = Counter(language.name for each in paths if (language := language_of(each.name)).is_parsed)
    name = next((each for each in ("Vue", "Svelte") if names[each] > 50), names.most_common(1)[0][0])
    return name, {
        str(each.relative_to(folder)): each.read_text(errors="replace")
        for each in paths
        if language_of(each.name).name == name
    }


def marks_of(language, text):
    """One letter for each character: `c` for code, `#` for a comment, `s` for a string and ` ` for a template."""
    if language in ("Vue", "Svelte"):
        pieces = re.split(r"(?s)(<script\b[^>]*>)(.*?)(?=</script>)", text)
        markup = [
            re.sub(r"(?s)<!--.*?-->|.", lambda each: "#" * len(each[0]) if each[0][1:] else " ", piece)
            for piece in pieces
        ]
        return "".join(marks_of("TypeScript", piece) if at % 3 == 2 else markup[at] for at, piece in enumerate(pieces))
    lexer, marks = get_lexer_by_name(LEXERS.get(language, language.lower())), []
    for _, kind, token in lexer.get_tokens_unprocessed(text):
        is_comment = kind in Comment and kind not in Comment.Preproc and kind not in Comment.PreprocFile
        is_string = kind in String and kind not in (String.Symbol, String.Interpol, String.Regex, String.Name)
        is_doc = kind in String.Doc and language in ("Rust", "PHP")
        marks.append(("#" if is_comment or is_doc else "s" if is_string else "c") * len(token))
    return "".join(marks).ljust(len(text), "c")


def code_of(language, text):
    kept = "cs" if language == "Terraform" else "c"
    return "".join(
        each if mark in kept or each == "\n" else " "
        for each, mark in zip(text, marks_of(language, text), strict=False)
    )


def true_end(language, code, start):
    """The line of the bracket that closes the body after `start`. None if it has no such body."""
    if language == "SQL":
        return None
    depth, has_body = 0, False
    for token in re.compile(f"[()\\[\\]{{}}\\n=]|{WORD_BRACKETS.get(language, '$^')}").finditer(code, start):
        if language == "Shell" and token[0] in "()[]":  # A pattern of `case` has only its closing one.
            continue
        if token[0] in "\n=":
            if not depth and not has_body and language != "Shell":
                return None
        else:
            has_body |= not depth and token[0] in (("{",) if language not in WORD_BRACKETS else ("do", "function"))
            depth += -1 if token[0] in (")", "]", "}", "end") else 1
            if depth <= 0 and (has_body or depth):
                return code.count("\n", 0, token.start()) + 1 if has_body else None
    return None


def is_local(code, start):
    """Whether a value lies in a function's body or a list of parameters, by the bracket that is open there."""
    depth = 0
    for position in range(start - 1, -1, -1):
        depth += (code[position] in ")}") - (code[position] in "({")
        if depth < 0:
            heading = re.split(r"[{}]|\n\s*\n", code[max(0, position - 1500) : position])[-1]
            keywords = re.findall(
                r"(?<!:)\b(class|interface|object|struct|enum|protocol|extension|trait|actor|fun|func|def|init|var|val|let|constructor)\b",
                re.sub(r"\([^()]*\)", "", heading),
            )
            return (
                code[position] == "("
                or not keywords
                or keywords[-1] in ("fun", "func", "def", "init", "var", "val", "let", "constructor")
            )
    return False


def definitions(options):
    print("| Project | Language | Definitions | Outlined | With a bracketed body | Read to the true end |")
    for folder in options.folders:
        (language, texts), counts = files_of(folder), Counter()
        for path, text in texts.items():
            code, listed = code_of(language, text), outline_of(path, text).definitions
            outlined = {(each.name_line, each.names[-1].lower()): each for each in listed}
            for found in re.finditer(DEFINITIONS[language], code):
                if re.match(r"(?:va[lr]|let|type) ", found[0]) and is_local(code, found.start()):
                    continue
                line = code.count("\n", 0, found.start(found.lastindex)) + 1
                own = outlined.get((line, found[found.lastindex].lower()))
                end = (
                    true_end(language, code, found.start()) if own and not found[0].startswith(("va", "let")) else None
                )
                counts.update(all=1, outlined=bool(own), bodies=bool(end), ended=bool(end) and own.end_line == end)
                if options.verbose and (not own or (end and own.end_line != end)):
                    show_fault(f"ends {own.end_line}, not {end}" if own else "missed", path, line, text)
        shares = (
            share(counts["outlined"], counts["all"]),
            f"{counts['bodies']:,}",
            share(counts["ended"], counts["bodies"]),
        )
        print(f"| {folder.name} | {language} | {counts['all']:,} | {' | '.join(shares)} |", flush=True)


async def uses(options):
    """Draw functions whose name is defined once in the project, so that nearly every call of the name is theirs."""
    print("| Project | Language | Listed uses | Outside comments | Calls | Listed | Marked certain |")
    for folder in options.folders:
        (language, texts), counts = files_of(folder), Counter()
        marks = {path: marks_of(language, text) for path, text in texts.items()}
        defined = [(path, each) for path, text in texts.items() for each in outline_of(path, text).definitions]
        times = Counter(each.names[-1].lower() for _, each in defined)
        wanted = ("TYPE",) if language == "Terraform" else ("FUNCTION",)
        drawn = [
            (path, each)
            for path, each in defined
            if each.kind.name in wanted and re.fullmatch(r"[a-z]+(?:[A-Z_][a-z]+)+", each.names[-1])
        ]
        drawn = [each for each in drawn if times[each[1].names[-1].lower()] == 1 or language == "Terraform"]
        mentions = Counter(re.findall(r"\w+", " ".join(texts.values())))
        drawn = [each for each in drawn if mentions[each[1].names[-1]] > 3]
        async with Toolkit(folder, settings=Settings(max_length=10**6, timeout=120)) as toolkit:
            for path, own in random.Random(options.seed).sample(drawn, min(options.symbols, len(drawn))):
                name = own.name if language == "Terraform" else own.names[-1]
                result = await toolkit.call("references", {"symbol": name, "path": path, "limit": 10_000})
                assert result.ok and "was stopped" not in result.text, (name, result.text)
                listed = {(each["path"], each["line"]): each["certain"] for each in result.data["references"]}
                for other, text in texts.items():
                    if language == "Terraform" and Path(other).parent != Path(path).parent:
                        continue
                    lines = defaultdict(set)
                    for found in re.finditer(
                        rf"(?<![\w$-]){re.escape(name)}(?![\w?!-])", text, re.I * (language == "SQL")
                    ):
                        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
                        is_call = language == "Terraform" or text[found.end() : found.end() + 1] == "("
                        is_call = (
                            bool(re.search(r"(?:^|[(|&!;]|if|then)\s*$", before)) if language == "Shell" else is_call
                        )
                        mark = marks[other][found.start()]
                        lines[text.count("\n", 0, found.start()) + 1].add("call" if is_call and mark in "c " else mark)
                    for line, kinds in lines.items():
                        is_call, is_listed = (
                            "call" in kinds and (other, line) != (path, own.name_line),
                            (other, line) in listed,
                        )
                        counts.update(listed=is_listed, outside=is_listed and kinds != {"#"}, calls=is_call)
                        counts.update(found=is_call and is_listed, certain=is_call and listed.get((other, line), False))
                        if options.verbose and ((is_call and not is_listed) or (is_listed and kinds == {"#"})):
                            show_fault(f"{'comment' if is_listed else 'missed'} {own.name}", other, line, text)
        shares = (
            share(counts["outside"], counts["listed"]),
            f"{counts['calls']:,}",
            *(share(counts[each], counts["calls"]) for each in ("found", "certain")),
        )
        print(f"| {folder.name} | {language} | {counts['listed']:,} | {' | '.join(shares)} |", flush=True)


async def regions(options):
    print("| Project | Language | Lines | Put in the right regions |")
    for folder in options.folders:
        (language, texts), counts = files_of(folder), Counter()
        marks = {path: marks_of(language, text).replace(" ", "c") for path, text in texts.items()}
        async with Toolkit(folder, settings=Settings(max_length=10**6, timeout=120)) as toolkit:
            for word in ("error", "name", "default", "file"):
                true, given = defaultdict(set), defaultdict(set)
                for path, text in texts.items():
                    for found in re.finditer(rf"\b{word}\b", text):
                        true[path, text.count("\n", 0, found.start()) + 1].add(marks[path][found.start()])
                for only, mark in (("code", "c"), ("comments", "#"), ("strings", "s")):
                    arguments = {"pattern": word, "word": True, "case_sensitive": True, "only": only, "limit": 10_000}
                    for each in (await toolkit.call("search", arguments)).data["matches"]:
                        given[each["path"], each["line"]].add(mark)
                wrong = [each for each in true if true[each] != given[each]]
                counts.update(lines=len(true), right=len(true) - len(wrong))
                for path, line in wrong[:: len(wrong) // 3 + 1] if options.verbose else ():
                    show_fault(f"{word} {given[path, line]} for {true[path, line]}", path, line, texts[path])
        print(
            f"| {folder.name} | {language} | {counts['lines']:,} | {share(counts['right'], counts['lines'])} |",
            flush=True,
        )


async def java(options):
    print("| Project | Question | Symbols | True lines | Found | Certain ones right | Marked certain |")
    for project in options.folders:
        rows = defaultdict(lambda: defaultdict(set))
        for row in project.with_name(f"{project.name}.calls").read_text().splitlines():
            relation, target, source, path, line = row.split("\t")
            rows[relation][target].add((source, path, int(line)))
        async with Toolkit(project, settings=Settings(max_length=10**6, timeout=120)) as toolkit:
            for relation, only, depth in (("extends", "subtypes", 50), ("calls", "calls", 2)):
                targets = sorted(each for each in rows[relation] if each in rows["defined"] and "<init>" not in each)
                counts = Counter()
                for target in random.Random(options.seed).sample(targets, min(options.symbols, len(targets))):
                    ((name, path, line),) = rows["defined"][target]
                    true, level, seen = set(), {target}, set()
                    for _ in range(depth):
                        found = [each for own in level - seen for each in rows[relation].get(own, ())]
                        true, seen, level = (
                            true | {each[1:] for each in found},
                            seen | level,
                            {each[0] for each in found},
                        )
                    arguments = {
                        "symbol": name,
                        "path": f"{path}:{line}",
                        "only": only,
                        "depth": depth,
                        "limit": 10_000,
                    }
                    result = await toolkit.call("references", arguments)
                    assert result.ok and "was stopped" not in result.text, (target, result.text)
                    listed = {(each["path"], each["line"]) for each in result.data["references"]}
                    certain = {(each["path"], each["line"]) for each in result.data["references"] if each["certain"]}
                    counts.update(
                        symbols=1,
                        true=len(true),
                        found=len(true & listed),
                        certain=len(certain),
                        right=len(true & certain),
                    )
                    for fault, places in (
                        {"missed": true - listed, "wrong": certain - true}.items() if options.verbose else ()
                    ):
                        for other, number in sorted(places)[:2]:
                            text = (project / other).read_text(errors="replace").splitlines()[number - 1].strip()
                            print(f"  {fault} {len(places)} {target} {Path(other).name}:{number}: {text[:100]}")
                shares = (
                    share(counts[part], counts[whole])
                    for part, whole in (("found", "true"), ("right", "certain"), ("right", "true"))
                )
                print(
                    f"| {project.name} | {only} | {counts['symbols']} | {counts['true']:,} | {' | '.join(shares)} |",
                    flush=True,
                )


async def speed(options):
    (project,) = options.folders
    async with Toolkit(project, settings=Settings(index=True)) as toolkit:

        async def timed(tool, **arguments):
            seconds = []
            for _ in range(8):
                start = time.perf_counter()
                result = await toolkit.call(tool, arguments)
                seconds.append(time.perf_counter() - start)
            first, repeated = seconds[0] * 1000, statistics.median(seconds[1:]) * 1000
            print(
                f"{tool} {arguments}: {result.data['total']} found, first {first:.0f} ms, repeated {repeated:.1f} ms",
                flush=True,
            )

        await toolkit.call("search", {"pattern": "warm_up"})
        await asyncio.sleep(10)  # The index is built meanwhile.
        await toolkit.call("references", {"symbol": "slugify"})
        for symbol in ("format_html", "import_string", "get_random_string", "mark_safe"):
            await timed("references", symbol=symbol, depth=2)
        for word in ("get_user_model", "urlencode"):
            await timed("search", pattern=word)
            await timed("search", pattern=word, only="code")
        for pattern in ("salted_hmac($$$)", "$A.select_for_update(nowait=$B)"):
            await timed("search", pattern=pattern, syntax=True)
            seconds = []
            for _ in range(5):
                start = time.perf_counter()
                subprocess.run(
                    [options.ast_grep, "run", "--lang=python", "--pattern", pattern],
                    cwd=project,
                    capture_output=True,
                    check=True,
                )
                seconds.append(time.perf_counter() - start)
            print(f"ast-grep {pattern}: {statistics.median(seconds) * 1000:.0f} ms")


def show_fault(fault, path, line, text):
    print(f"  {fault} {path}:{line}: {text.splitlines()[line - 1].strip()[:90]}")


def share(part, whole):
    return f"{part / whole:.1%}" if whole else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = {each.__name__: each for each in (definitions, uses, regions, java, speed)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--symbols", type=int, default=60, help="How many to draw from each project.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ast-grep", default="ast-grep", help="The command to compare with.")
    parser.add_argument("--verbose", action="store_true", help="Show the faults.")
    arguments = parser.parse_args()
    if running := commands[arguments.command](arguments):
        asyncio.run(running)
