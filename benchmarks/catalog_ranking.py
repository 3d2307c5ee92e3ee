"""How well `find_code` ranks a whole catalog from the engine's shortlist, and what the shortlist's constants add.

    python benchmarks/catalog_ranking.py OPENSEARCH FOLDER QUERIES...

OPENSEARCH is as for catalog.py, and FOLDER and QUERIES are as for find_code.py. Each project becomes a repository, and
each query is put to all of them at once. Only its own project's files count as answers.
"""

import argparse
import asyncio
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from catalog import Catalog, Repo, cluster
from find_code import ndcg_at_10, print_means, unpacked

from nearfar import Settings, Toolkit
from nearfar.places.catalog import queries, supply

SHORT = 20
"""The constants are compared with so few files listed, as if the catalog were ten times as large."""
VARIANTS = {
    "Short list": {"DEFINITION_BOOST": queries.DEFINITION_BOOST},
    "Without a boost for defining a name": {"DEFINITION_BOOST": 0},
    "Without a lower rank for what is not source": {"NOT_SOURCE_FACTOR": 1},
}


async def score(toolkit, projects):
    scores = defaultdict(list)
    for project in projects:
        for query in project["queries"]:
            result = await toolkit.call("find_code", {"query": query["query"], "path": "catalog:"})
            assert result.ok, result.text
            answers = [f"catalog:{project['name']}/{path}" for path in query["files"]]
            value = ndcg_at_10([hit["path"] in answers for hit in result.data["results"]], len(answers))
            for kind in ("all", "names" if query["kind"] == "symbol" else "words"):
                scores[kind].append(value)
    return scores


async def main(opensearch, folder, query_files):
    projects = [project for file in query_files for project in json.loads(file.read_text())]
    with cluster(opensearch, 1, "1g") as nodes, tempfile.TemporaryDirectory() as scratch:
        sizes = {}
        for project in projects:
            checkout = shutil.copytree(unpacked(project, folder), Path(scratch, project["name"]), symlinks=True)
            Repo(checkout).commit("Start")
            sizes[checkout] = sum(file.lstat().st_size for file in checkout.rglob("*") if ".git" not in file.parts)
        Catalog(nodes, Path(scratch)).add(sizes)
        settings = Settings(catalog_url=nodes[0].url, cache_dir=Path(scratch, "cache"))
        async with Toolkit(scratch, settings=settings) as toolkit:
            short = supply.MAX_SHORTLIST._replace(files=SHORT)
            for name, constants in VARIANTS.items():
                with patch.multiple(queries, **constants), patch.object(supply, "MAX_SHORTLIST", short):
                    print_means(name, await score(toolkit, projects))
            print_means("As it is", await score(toolkit, projects))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("opensearch", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("query_files", type=Path, nargs="+")
    asyncio.run(main(**vars(parser.parse_args())))
