"""Runs throwaway OpenSearch nodes on loopback, for the catalog's tests and benchmark.

    micromamba create -y -p /tmp/opensearch -c conda-forge opensearch=3.5.0
    python scripts/opensearch_nodes.py /tmp/opensearch pytest tests/catalog

The command gets the node's address in OPENSEARCH_URL.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

START_SECONDS = 300


class Node:
    def __init__(self, prefix, folder, heap, http_port, settings):
        """`prefix` is the conda environment. OpenSearch refuses to run as root, so root runs it as `nobody`."""
        home, self.folder, self.url = prefix / "libexec/opensearch", folder, f"http://127.0.0.1:{http_port}"
        shutil.copytree(home / "config", folder / "config")
        for each in (folder / "logs", folder / "tmp", home / "plugins"):
            each.mkdir(exist_ok=True)
        settings = settings | {
            "network.host": "127.0.0.1",
            "http.port": http_port,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        self._command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        self._variables = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder / "tmp"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap}",
        }
        self._user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._user:
            subprocess.run(["chown", "-R", "nobody", folder, home / "logs"], check=True)
        self.start()

    def start(self):
        with open(self.folder / "output", "ab") as output:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=os.environ | self._variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **self._user,
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, method, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(self.url + path, method=method)) as reply:
            return json.load(reply)

    def wait_for_green(self, nodes):
        give_up = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(OSError):
                return self.ask("GET", f"/_cluster/health?wait_for_status=green&wait_for_nodes={nodes}&timeout=5s")
            time.sleep(0.5)
        sys.exit(f"OpenSearch did not start:\n{(self.folder / 'output').read_text()[-3000:]}")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def cluster(prefix, count=1, heap="512m"):
    ports, names = free_ports(2 * count), [f"node{number}" for number in range(count)]
    shared = {
        "discovery.seed_hosts": ",".join(f"127.0.0.1:{port}" for port in ports[count:]),
        "cluster.initial_cluster_manager_nodes": ",".join(names),
    }
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        os.chmod(scratch, 0o755)
        nodes = []
        for name, http_port, port in zip(names, ports[:count], ports[count:], strict=True):
            settings = shared | {"node.name": name, "transport.port": port}
            nodes.append(Node(Path(prefix).resolve(), Path(scratch, name), heap, http_port, settings))
            stack.callback(nodes[-1].kill)
        nodes[0].wait_for_green(count)
        yield nodes


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with cluster(sys.argv[1]) as (node,):
        sys.exit(subprocess.run(sys.argv[2:], env=os.environ | {"OPENSEARCH_URL": node.url}).returncode)
