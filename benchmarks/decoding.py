"""Score the guess of a legacy encoding, on real translated messages put into source code as comments.

    python -m benchmarks.decoding /usr/share/locale

MIN_CONFIDENCE was chosen on the catalogs whose names have an even checksum. Only the others are scored here.
"""

import argparse
import gettext
import random
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from nearfar.text import decoding

CODECS = {
    **dict.fromkeys(("fr", "de", "es", "pt", "sv", "it"), "cp1252"),
    "pl": "cp1250",
    "cs": "cp1250",
    "hu": "iso8859-2",
    "tr": "cp1254",
    "ru": "cp1251",
    "uk": "cp1251",
    "el": "cp1253",
    "he": "cp1255",
    "th": "cp874",
    "ja": "cp932",
    "zh_CN": "gbk",
    "zh_TW": "big5",
    "ko": "euc_kr",
}
SAMPLES = 200


def messages_of(folder, codec):
    for file in sorted(folder.glob("LC_MESSAGES/*.mo")):
        if zlib.crc32(file.name.encode()) % 2 and not file.name.startswith("iso_"):
            with suppress(OSError, ValueError, LookupError), file.open("rb") as opened:
                for text in gettext.GNUTranslations(opened)._catalog.values():
                    if not text.isascii() and "\n" not in text and text.encode(codec, "ignore").decode(codec) == text:
                        yield text


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("locales", type=Path)
    top, choose, cases = parser.parse_args().locales, random.Random(0), defaultdict(list)
    for language, codec in CODECS.items():
        messages = list(messages_of(top / language, codec))
        for _ in range(SAMPLES if messages else 0):
            word = choose.choice([word for word in choose.choice(messages).split(" ") if not word.isascii()])
            for size, lines in (("a word", [word[:12]]), *((f"{n} lines", choose.sample(messages, n)) for n in (1, 5))):
                source = "".join(f"// {line}\n" for line in lines) + "int total;\n"
                cases["Western" if codec == "cp1252" else "others", size].append((source, source.encode(codec)))
    for label, least in (("nearfar", decoding.MIN_CONFIDENCE), ("chardet alone", 0)):
        decoding.MIN_CONFIDENCE = least
        decoding._guess.cache_clear()
        scores = {key: fmean(decoding.decode(data) == text for text, data in own) for key, own in cases.items()}
        print(f"{label}: " + ", ".join(f"{group}, {size} {score:.1%}" for (group, size), score in scores.items()))


if __name__ == "__main__":
    main()
