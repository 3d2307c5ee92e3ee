"""The main job through a real MCP client: search, read the hit, and fetch a page after a no and after a yes.

The root is Python's standard library, and the pages are those of Debian's python3.11-doc, served on loopback.
"""

import argparse
import asyncio
import os
import re
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mcp import Client, StdioServerParameters, types


def parse_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--root", default="/usr/lib/python3.11", help="Python's standard library")
    parser.add_argument("--docs", default="/usr/share/doc/python3.11/html", help="Python's documentation, as HTML")
    options = parser.parse_args()
    if not Path(options.docs, "library/urllib.request.html").is_file():
        parser.error(f"{options.docs} does not hold Python's documentation. Install python3.11-doc, or pass --docs.")
    return options


@contextmanager
def serving_folder(folder):
    """Gives the origin, and the list of paths that have been requested."""
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requested.append(self.path)

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), lambda *given: Handler(*given, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested
        finally:
            server.shutdown()


def expect(condition, failure):
    if not condition:
        raise AssertionError(failure)


async def session(root, origin, requested, mode, cache):
    answers = ["decline", "accept"]

    async def user(_context, form):
        print(f"  asked: {' | '.join(form.message.splitlines())} -> {answers[0]}")
        return types.ElicitResult(action=answers.pop(0))

    async def call(name, **arguments):
        began = time.perf_counter()
        text = (await client.call_tool(name, arguments)).content[0].text
        print(f"  {name}: {(time.perf_counter() - began) * 1000:.0f} ms, {len(text):,} characters: {text[:70]!r}")
        return text

    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "nearfar", "serve", "--root", root],
        env={"NEARFAR_CONFIG": os.devnull, "NEARFAR_CACHE_DIR": cache},
    )
    began = time.perf_counter()
    async with Client(server, mode=mode, elicitation_callback=user) as client:
        print(f"Revision {client.protocol_version}, ready in {time.perf_counter() - began:.2f} s")
        path, line = re.match(r"(.+?):(\d+): ", await call("search", pattern="build_opener")).groups()
        expect("def build_opener" in await call("read", path=path, offset=int(line), limit=20), "not the definition")

        url = f"{origin}/library/urllib.request.html#urllib.request.build_opener"
        requested.clear()
        expect("Fetch cancelled" in await call("web_fetch", url=url), "a no did not cancel the fetch")
        print(f"  requests seen after the no: {len(requested)}")
        expect(not requested, "a request was sent after a no")
        expect("chains the handlers" in await call("web_fetch", url=url), "a yes did not give the page")
        print(f"  requests seen after the yes: {len(requested)}")


def main():
    options = parse_options(__doc__)
    with serving_folder(options.docs) as (origin, requested):
        for mode in ("auto", "legacy"):
            with tempfile.TemporaryDirectory() as cache:
                asyncio.run(session(options.root, origin, requested, mode, cache))


if __name__ == "__main__":
    main()
