"""The reranker, with a stand-in for sentence-transformers whose model prefers passages that have the word `marker`."""

import sys

import pytest

from nearfar import ConfigError, Settings
from nearfar.web.backends import Hit

LIBRARY = """
import os, time

class CrossEncoder:
    def __init__(self, name, **_):
        with open(os.path.join(os.path.dirname(__file__), "loads"), "a") as loads:
            print(os.path.isdir(name), file=loads)
        if name == "absent":
            raise OSError("No such model")
        self.name = name

    def predict(self, pairs):
        if self.name == "slow":
            time.sleep(60)
        if self.name == "crashing":
            os._exit(1)
        return [text.count("marker") for _, text in pairs]
"""
PAGE = """<h1>Pots</h1><h2>Unload the kiln</h2><p>Unload the kiln when cool.</p><h2>Aside</h2><p>Nothing.</p>
<h2>Shelves</h2><p>The marker is on a shelf near the kiln, among many other things, such as kiln_heat.</p>
<h2>Aside</h2><p>Nothing more.</p><h2>kiln_heat</h2><p>The temperature.</p>"""


class Listed:
    name = "listed"

    def __init__(self, url):
        self.url = url

    async def search(self, query, client):
        return [Hit("Pots", self.url, "")]


@pytest.fixture
def loads(write, monkeypatch):
    """Installs the stand-in, and gives for each load of a model whether its name was a folder."""
    folder = write({"library/sentence_transformers.py": LIBRARY, "library/loads": ""}) / "library"
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    return lambda: (folder / "loads").read_text().split()


@pytest.fixture
def asker(open_toolkit, site, loads):
    site.routes["/"] = PAGE

    def make(kind, **settings):
        toolkit = open_toolkit(site.rule, search_backends=[Listed(site.url())], **settings)

        async def ask(query="unload kiln"):
            if kind == "search":
                result = await toolkit.call("web_search", {"query": query, "passages": True})
                return result.text, result.data["results"][0]["passages"][0]["text"]
            result = await toolkit.call("web_fetch", {"url": site.url(), "query": query, "site": kind == "site"})
            return result.text, result.data["passages"][0]["text"]

        return ask

    return make


@pytest.mark.parametrize("kind", ["page", "site", "search"])
async def test_it_reorders_passages_only_when_set_and_leaves_a_definition_first(asker, loads, kind):
    assert "when cool" in (await asker(kind)())[1] and not loads()
    ask = asker(kind, reranker="some/model")
    assert "marker" in (await ask())[1] and "marker" in (await ask("kiln shelf"))[1]
    assert "The temperature." in (await ask("kiln_heat"))[1]
    assert len(loads()) == 1


@pytest.mark.parametrize(
    ("kind", "model", "cause"),
    [
        ("page", "absent", "absent could not be loaded"),
        ("site", "./no-folder", "there is no folder"),
        ("search", "crashing", "crashed"),
        ("page", "slow", "did not finish in time"),
    ],
)
async def test_without_it_the_order_is_plain_and_the_reply_says_why(asker, kind, model, cause):
    text, best = await asker(kind, reranker=model, timeout=6)()
    assert "when cool" in best and "The reranker was not used" in text and cause in text


async def test_a_missing_library_is_named(asker, write):
    write({"library/sentence_transformers.py": "raise ImportError"})
    assert "needs nearfar's rerank extra" in (await asker("page", reranker="some/model")())[0]


async def test_a_folder_of_the_project_cannot_pass_for_a_hub_name(asker, loads, write, monkeypatch):
    monkeypatch.chdir(write({"some/model/config.json": "{}"}))
    await asker("page", reranker="some/model")()
    await asker("page", reranker="./some/model")()
    assert loads() == ["False", "True"]


def test_the_setting_is_checked():
    with pytest.raises(ConfigError, match="reranker must be a model's name or folder"):
        Settings(reranker=True)
