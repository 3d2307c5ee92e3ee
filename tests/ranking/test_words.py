"""Splitting text into words."""

import random

import pytest

from nearfar.ranking.words import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parseHTTPHeader", "parse http header"),
        ("__safe_path__ listURLs utf8", "safe path list urls utf 8"),
        ("ÜberPrüfung ＡＢＣ", "über prüfung abc"),
        ("重定向 字", "重定 定向 字"),
        ("हिन्दी, a*b", "हिन्दी a b"),
    ],
)
def test_identifiers_and_scripts_are_split(text, words):
    assert split_words(text) == words.split()


def test_ascii_splits_the_same_beside_other_text():
    chance = random.Random(6)
    for _ in range(300):
        text = "".join(chance.choices("asAB1_ *.", k=12))
        assert split_words(f"{text} é") == [*split_words(text), "é"]
