"""Class files: how many read as `javap -p -constants` has them.

    python benchmarks/classes.py JAR...

Compared are each class's and member's modifiers, types, generic signature, exceptions, constant and deprecation. What
the compiler made up is left out on both sides, and so are the names of parameters, which `javap` does not show.
"""

import re
import struct
import subprocess
import sys
import time
import zipfile

from nearfar.documents.classfile import class_text

LITERAL_FORMS = {"float": "f", "double": "d"}
# javap's spellings of what Java has no literal for.
NOT_FINITE = {"Float.": "", "Double.": "", "POSITIVE_": "", "NEGATIVE_": "-"}


def comparable(line, package):
    declaration, _, value = line.strip().removesuffix(";").removesuffix(" {}").partition(" = ")
    declaration = declaration.replace("/", ".")  # javap leaves them in a generic method's exceptions.
    if not value:
        declaration = re.sub(r" extends java\.lang\.Object\b(?![.$]| &)", "", declaration)
    *_, kind, _ = ["", *declaration.split()]
    if value and kind in LITERAL_FORMS:
        for old, new in NOT_FINITE.items():
            value = value.replace(old, new)
        value = repr(struct.unpack(form := LITERAL_FORMS[kind], struct.pack(form, float(value.rstrip("fd")))))
    elif value[:1] in ("'", '"'):
        value = value.encode("ascii", "backslashreplace").decode("unicode_escape").encode("utf-16", "surrogatepass")
    else:
        value = value.rstrip("lL")
    return re.sub(rf"(?<![\w.$]){re.escape(package)}(?=[\w$]+(?![\w$]*\.[a-z]))|(?<=,) ", "", declaration), value


def without_names(line):
    return re.sub(
        r"\(.*\)", lambda listed: re.sub(r"(?<=[\w>\].$])(?<! extends)(?<! super) [\w$]+(?=[,)])", "", listed[0]), line
    )


def ours(data, package):
    header, *members, _ = (line for line in class_text(data).splitlines() if not line.startswith(("//", "package ")))
    name = re.search(r"(?:class|interface|enum) ([^\s<]+)", header)[1]
    # javap has a nested class's modifiers only in another list, and shows enums and annotations as they are compiled.
    header = re.sub(r"\b(?:public|protected|private|static) ", "", header) if "$" in name else header
    header = re.sub(r"sealed | permits .*", "", header.removesuffix(" {"))
    header = re.sub(r"@interface (.*)", r"interface \1 extends java.lang.annotation.Annotation", header)
    header = re.sub(r"\benum (\S+)", r"class \1 extends java.lang.Enum<\1>", header)
    lines = [re.sub(r"(\S+),$", rf"public static final {name} \1", each) for each in members if each != "  ;"]
    lines = [each if " = " in each else without_names(each) for each in lines]
    return [comparable(each, package) for each in (header, *lines)]


def theirs(listing, package):
    top, body, rest = re.split(r"(?m)^[{}]$", listing, maxsplit=2)
    header = re.search(r"(?m)^(?!Classfile)\w.*", top)[0]
    if "$" in re.search(r"(?:class|interface) ([^\s<]+)", header)[1]:
        header = header.removeprefix("public ")
    if re.search(r"class [^\s<]+ extends java\.lang\.Enum<", header):
        header = re.sub("final |abstract ", "", header)
    lines = ["@Deprecated " * ("\nDeprecated: true" in rest) + header]
    for member in re.split(r"(?m)^  (?=\S)", body)[1:]:
        line = member.partition("\n")[0]
        if not re.search(r"flags: .*ACC_SYNTHETIC|\n    Synthetic: true", member) and not line.endswith("{};"):
            lines.append("@Deprecated " * ("\n    Deprecated: true" in member) + line)
    return [comparable(each, package) for each in lines]


def main():
    equal = total = seconds = 0
    for jar in sys.argv[1:]:
        archive = zipfile.ZipFile(jar)
        names = [each for each in archive.namelist() if each.endswith(".class") and "-" not in each]
        command = [
            "javap",
            "-J-Dfile.encoding=UTF-8",
            "-p",
            "-constants",
            "-v",
            *(f"jar:file:{jar}!/{each}" for each in names),
        ]
        listings = re.split(
            r"(?m)^(?=Classfile )", subprocess.run(command, capture_output=True, text=True, check=False).stdout
        )[1:]
        for name, listing in zip(names, listings, strict=True):
            package, started = name[: name.rfind("/") + 1].replace("/", "."), time.process_time()
            class_text(data := archive.read(name))
            seconds += time.process_time() - started
            differences = set(ours(data, package)) ^ set(theirs(listing, package))
            equal, total = equal + (not differences), total + 1
            if differences:
                print(name, *sorted(differences, key=str)[:2], sep="\n  ")
    print(f"{equal:,} of {total:,} classes are equal, at {1000 * seconds / total:.2f} ms each.")


if __name__ == "__main__":
    main()
