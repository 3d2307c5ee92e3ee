"""The content model: floors on a small corpus, and the check that it fits the code.

The corpus's class names mean nothing, so no rule can find its clutter. `data-content` marks what should be kept. The
pages are model-written and model-labelled, and are not training data.
"""

import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import turbohtml

from nearfar import NearfarError
from nearfar.documents.html import convert_html
from nearfar.documents.html.reading.page import read_page
from nearfar.documents.html.selecting.features import PageFeatures, feature_names
from nearfar.documents.html.selecting.landmarks import Landmarks
from nearfar.documents.html.selecting.model import ContentModel

CORPUS = Path(__file__).parent / "corpus"
# About 0.04 under the shipped model's F1 over words. Set them again after training it.
F1_FLOORS = {
    "article-blog": 0.80,
    "article-finnish": 0.71,
    "article-news": 0.96,
    "article-untitled": 0.91,
    "forum-question": 0.72,
    "forum-thread": 0.88,
    "listing-courses": 0.95,
    "listing-seeds": 0.85,
    "listing-walks": 0.89,
    "product-kettle": 0.96,
    "product-lamp": 0.57,
}
DISCRIMINATION_FLOOR = 0.506


@pytest.fixture
def arrays():
    with files("nearfar.documents.html.selecting").joinpath("model.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)


def labelled_content(html):
    return " ".join(text for part in turbohtml.parse(html).select("[data-content]") for text in part.strings)


def f1(html, model):
    texts = (convert_html(html, plain=True, model=model).text, labelled_content(html))
    got, wanted = (Counter(re.findall(r"\w+", text)) for text in texts)
    return 2 * (got & wanted).total() / (got.total() + wanted.total())


def discrimination(html, model):
    """The mean probability of content less that of clutter (Tjur's coefficient). It falls before any verdict flips."""
    page, content = read_page(html, "", None), "".join(labelled_content(html).split())
    features = PageFeatures(page.flow, page.metadata, Landmarks(page.flow))
    is_content = np.array(["".join(block.text.split()) in content for block in page.flow.blocks])
    probabilities, sizes = model.probabilities(features), features.tree.size
    return np.average(probabilities, weights=sizes * is_content) - np.average(
        probabilities, weights=sizes * ~is_content
    )


def missed_floors(arrays):
    model = ContentModel(arrays)
    pages = {page.stem: page.read_text("utf-8") for page in CORPUS.glob("*.html")}
    scores = {name: (f1(html, model), F1_FLOORS[name]) for name, html in pages.items()}
    scores["discrimination"] = fmean(discrimination(html, model) for html in pages.values()), DISCRIMINATION_FLOOR
    return {name: round(score, 2) for name, (score, floor) in scores.items() if score < floor}


def test_the_shipped_model_meets_the_floors(arrays):
    assert missed_floors(arrays) == {}


@pytest.mark.parametrize("family", sorted({name.partition("_")[0] for name in feature_names()}))
def test_the_floors_need_each_family_of_features(arrays, monkeypatch, family):
    matrix, is_kept = PageFeatures.matrix, [[not name.startswith(family)] for name in feature_names()]
    monkeypatch.setattr(PageFeatures, "matrix", lambda *arguments: matrix(*arguments) * is_kept)
    assert missed_floors(arrays)


@pytest.mark.parametrize("weights", ["name_weights", "text_weights"])
def test_the_floors_need_each_half_of_the_lexicon(arrays, weights):
    assert missed_floors(arrays | {weights: 0 * arrays[weights]})


@pytest.mark.parametrize("seed", range(3))
def test_scrambled_features_miss_many_floors(arrays, seed):
    splits = arrays["splits"]
    splits[:, 1] = np.random.default_rng(seed).permutation(len(feature_names()))[splits[:, 1]]
    assert len(missed_floors(arrays)) > len(F1_FLOORS) / 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda names: [*names, "text_colour"], "differ in text_colour"),
        (lambda names: names[1:], "differ in text_kind"),
        (lambda names: names[::-1], "differ in their order"),
    ],
)
def test_a_model_of_other_features_is_refused(arrays, change, message):
    with pytest.raises(NearfarError, match=f"{message}.*python -m training"):
        ContentModel(arrays | {"feature_names": np.array(change(feature_names()))})


def test_a_model_without_names_is_refused(arrays):
    del arrays["feature_names"]
    with pytest.raises(NearfarError, match="features are not those of this code"):
        ContentModel(arrays)
