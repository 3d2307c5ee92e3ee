"""A crawl uses the index files that a site publishes, to find a page that no link leads to."""

import gzip
import json
import zlib

import pytest
from loopback import Reply

ANSWER = "<h1>Ovens</h1><h2 id='unload'>unload</h2><p>Takes the pots out.</p>"
OTHERS = [f"p{number}" for number in range(200)]


def sitemap(root, kind="urlset", names=(*(f"{name}.html" for name in OTHERS), "a/unload.html")):
    return f"<{kind}>{''.join(f'<url><loc> {root}{name}</loc></url>' for name in names)}</{kind}>"


def inventory():
    lines = [f"{name} std:doc -1 {name}.html A page" for name in OTHERS] + ["Kiln.unload py:method 1 a/Kiln.html#$ -"]
    return b"# Sphinx inventory version 2\n# Project: a\n# Version: 1\n# zlib\n" + zlib.compress(
        "\n".join(lines).encode()
    )


def sphinx_index():
    names = [*OTHERS, "a/Kiln"]
    index = {"docnames": names, "titles": ["A page"] * len(names), "terms": {"unload": 200, "clay": [0, 1]}}
    return f"Search.setIndex({json.dumps(index)})"


MKDOCS = [{"location": f"{name}.html", "title": "A", "text": "clay"} for name in OTHERS]
MKDOCS.append({"location": "a/Kiln.html#b", "title": "A", "text": "to unload"})
MDBOOK = {
    "doc_urls": [each["location"] for each in MKDOCS],
    "index": {"documentStore": {"docs": {n: {"title": "A", "body": each["text"]} for n, each in enumerate(MKDOCS)}}},
}
FILES = {
    "llms.txt": {"/docs/llms.txt": "".join(f"- [A]({n}.html)\n" for n in OTHERS) + "- [B](a/Kiln.html): to unload"},
    "llms.txt at the root": {"/llms.txt": "\ufeff- [Unload](/docs/a/Kiln.html)\r\n".encode("utf-16-le")},
    "sitemap of another host": {"/sitemap.xml": sitemap("https://docs.example/docs/")},
    "sitemap of another folder": {"/docs/sitemap.xml.gz": gzip.compress(sitemap("https://docs.example/en/").encode())},
    "sitemaps in robots.txt": {
        "/robots.txt": "Sitemap: /maps.xml",
        "/maps.xml": sitemap("https://docs.example/", "sitemapindex", ["map-1.xml"]),
        "/map-1.xml": sitemap("/docs/"),
    },
    "Sphinx's inventory": {"/docs/objects.inv": inventory()},
    "Sphinx": {"/docs/searchindex.js": sphinx_index()},
    "old Sphinx": {
        "/docs/searchindex.js": sphinx_index().replace('"docnames"', "docnames").replace(' "unload"', "unload")
    },
    "Sphinx above the folder": {
        "/docs/": '<script src="../_static/doctools.js"></script><h1>Home</h1><p>Welcome.</p>',
        "/searchindex.js": sphinx_index().replace("a/Kiln", "docs/a/Kiln"),
    },
    "MkDocs": {"/docs/search/search_index.json": json.dumps({"docs": MKDOCS})},
    "mdBook": {"/docs/searchindex.js": f"Object.assign(window.search, {json.dumps(MDBOOK)});"},
    "mdBook 0.5": {
        "/docs/": '<script>window.path_to_searchindex_js = "searchindex-1a2b3c4d.js";</script><h1>Home</h1><p>Hi.</p>',
        "/docs/searchindex-1a2b3c4d.js": "Object.assign(window.search, JSON.parse('{}'));".format(
            json.dumps(MDBOOK | {"note": 'it\'s "quoted"'}).replace("\\", "\\\\").replace("'", "\\'")
        ),
    },
    "Zensical": {
        "/docs/": '<script src="assets/javascripts/bundle.1.min.js"></script><h1>Home</h1><p>Welcome.</p>',
        "/docs/search.json": json.dumps({"items": MKDOCS}),
    },
    "a sitemap of plain text": {
        "/robots.txt": "Sitemap: /pages.txt",
        "/pages.txt": "".join(f"https://docs.example/docs/{name}.html\r\n" for name in (*OTHERS, "a/unload")),
    },
    "Javadoc above the folder": {
        "/docs/": '<script src="../script-files/script.js"></script><h1>Home</h1><p>Welcome.</p>',
        "/type-search-index.js": 'typeSearchIndex = [{"l": "All"}]',
        "/member-search-index.js": 'memberSearchIndex = [{"p":"docs.a","c":"Kiln","l":"unload(int)"}]',
    },
    "Javadoc": {
        "/docs/type-search-index.js": 'typeSearchIndex = [{"l":"All Classes","u":"all.html"}];updateSearchResults();',
        "/docs/member-search-index.js": 'memberSearchIndex = [{"p":"a","c":"Kiln","l":"unload(int)"}]',
    },
    "Doxygen's names": {
        "/docs/": '<script src="search/searchdata.js"></script><h1>Home</h1><p>Welcome.</p>',
        "/docs/search/searchdata.js": 'var indexSectionsWithContent =\n{\n  0: "abcdefghiju",\n};',
        "/docs/search/all_a.js": "var searchData=\n[\n  ['unload_0',['unload',['../a/Kiln.html#a1',1,'Kiln']]]\n];",
    },
    "Doxygen's menu": {
        "/docs/": '<script src="menudata.js"></script><h1>Home</h1><p>Welcome.</p>',
        "/docs/menudata.js": 'var menudata={children:[\n{text:"Unloading",url:"a/Kiln.html"}]}',
    },
}


@pytest.fixture
def ask(site, fetch):
    site.routes |= {
        "/docs/": "<h1>Home</h1><p>Welcome.</p>",
        "/docs/a/Kiln.html": ANSWER,
        "/docs/a/unload.html": ANSWER,
    }
    return lambda query: fetch(site.url("/docs/"), site=True, query=query)


@pytest.mark.parametrize("name", FILES)
async def test_an_index_leads_to_the_page(site, ask, name):
    site.routes |= {path: Reply(body, "text/html" if path == "/docs/" else None) for path, body in FILES[name].items()}
    assert "Takes the pots out." in (await ask("unload")).text
    assert len(site.requests) < 25


async def test_with_a_search_index_only_pages_that_have_the_words_are_read(site, ask):
    site.routes["/docs/searchindex.js"] = sphinx_index()
    result = await ask("unloading pots")
    assert "Read 2 of about 202 pages; the rest did not seem needed." in result.text
    assert [path for path in site.paths if path.endswith(".html")] == ["/docs/a/Kiln.html"]


async def test_sphinx_pages_are_folders_where_the_sites_links_are(site, ask):
    site.routes |= {"/docs/": "<a href='p1/'>One</a>", "/docs/a/Kiln/": ANSWER, "/docs/searchindex.js": sphinx_index()}
    assert site.url("/docs/a/Kiln/#unload") in (await ask("unload")).text


@pytest.mark.parametrize(
    "body",
    [b"", b"<h1>Not found</h1>", b"\xff\x00\n" * 9, b"[" * 100_000, b'{"docs": [3], "docnames": 1}', b'[{"p": 1}]'],
    ids=lambda body: repr(body[:9]),
)
async def test_a_file_that_is_no_index_is_passed_over(site, ask, body):
    site.routes |= {"/docs/": "<a href='a/Kiln.html'>One</a>", "*": Reply(body, None)}
    result = await ask("unload")
    assert "Takes the pots out." in result.text and "Read 2 of 2 pages.\n[Begin" in result.text
