"""A catalog of one test's own, on the real OpenSearch node that OPENSEARCH_URL names."""

import asyncio
import http.client
import json
import os
import uuid
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from calling import run_command
from loopback import Reply, serve
from repositories import Repo

from nearfar import Settings, Toolkit

NODE = os.environ.get("OPENSEARCH_URL", "")

needs_node = pytest.mark.skipif(not NODE, reason="OPENSEARCH_URL is not set; see scripts/opensearch_nodes.py.")


def exchange(method, target, body=None, content_type="application/json"):
    with closing(http.client.HTTPConnection(urlsplit(NODE).netloc, timeout=120)) as connection:
        connection.request(method, target, body, {"Content-Type": content_type})
        reply = connection.getresponse()
        return Reply(reply.read(), "application/json", reply.status)


def ask(method, target, body=None):
    reply = exchange(method, target, body and json.dumps(body))
    assert reply.status < 300, reply.body
    return json.loads(reply.body)


def forward(request):
    return exchange(request.method, request.target, request.body or None, request.headers["Content-Type"])


@contextmanager
def proxy(route=forward):
    """Stands between nearfar and the node, to watch or spoil what passes."""
    with serve({"*": route}) as site:
        yield site


class Team:
    """Repositories under one folder, and their catalog."""

    def __init__(self, folder):
        self.folder, self.index = folder, f"test-{uuid.uuid4().hex}"
        (self.home).mkdir()

    @property
    def home(self):
        """A root with nothing in it."""
        return self.folder / "home"

    def repo(self, name, files):
        (repo := Repo(self.folder / name)).commit("Start", files)
        return repo

    def add(self, name, files, *options):
        repo = self.repo(name, files)
        self.succeed("add", name, repo.folder, "--shards", 2, *options)
        return repo

    def environment(self, url=NODE):
        return os.environ | {"NEARFAR_CATALOG_URL": url, "NEARFAR_CATALOG_INDEX": self.index}

    def command(self, *arguments, url=NODE):
        return run_command("catalog", *arguments, cwd=self.home, env=self.environment(url))

    def succeed(self, *arguments, url=NODE):
        """What the command says of each repository, by name."""
        ran = self.command(*arguments, "--json", url=url)
        assert ran.returncode == 0, ran.stderr
        return {each["name"]: each for each in json.loads(ran.stdout)["repositories"]}

    def toolkit(self, url=NODE, settings=None, **rules):
        return Toolkit(
            self.home, settings=Settings(catalog_url=url, catalog_index=self.index, **settings or {}), **rules
        )

    async def call(self, tool, *, url=NODE, rules=None, settings=None, **arguments):
        async with self.toolkit(url, settings, **rules or {}) as toolkit:
            return await toolkit.call(tool, arguments)

    async def hits(self, pattern, path="catalog:", **options):
        result = await self.call("search", pattern=pattern, path=path, limit=1000, **options)
        assert result.ok and result.data["total_is_exact"], result.text
        return sorted(f"{each['path'].removeprefix('catalog:')}: {each['text']}" for each in result.data["matches"])

    def hits_now(self, pattern):
        """For a thread without an event loop."""
        return asyncio.run(self.hits(pattern))

    def documents(self):
        """All that the cluster holds of files, whether it counts or not."""
        ask("POST", f"/{self.index}-files/_refresh")
        return [hit["_source"] for hit in ask("GET", f"/{self.index}-files/_search?size=10000")["hits"]["hits"]]


@contextmanager
def team_in(folder):
    team = Team(folder)
    try:
        yield team
    finally:
        exchange("DELETE", f"/{team.index}-*")
