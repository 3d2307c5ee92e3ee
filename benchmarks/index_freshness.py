"""Search straight after each of many writes, amid random renames, deletions and edits of ignore files.

python benchmarks/index_freshness.py [--writes 10000] [--seed 0]
"""

import argparse
import asyncio
import random
import sys
import tempfile
from pathlib import Path

from nearfar import Settings, Toolkit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from random_trees import IndexLog, add_filler, random_edit, random_search


async def run(root, writes, chance):
    add_filler(root)
    (root / "linked").touch()
    scanning, stale, different, indexed, compared = Toolkit(root), 0, 0, 0, 0
    with IndexLog() as log:
        async with Toolkit(root, settings=Settings(index=True)) as toolkit:
            await log.until_ready(toolkit)
            for number in range(writes):
                path, token = f"filler/{chance.randrange(1_200)}", f"token{number:07}"
                (root / path).write_text(token, encoding=chance.choice(["utf-8", "utf-16"]))
                result, used_index = await log.search(toolkit, {"pattern": token})
                # The hits alone: the reply also names the large files that the random edits leave.
                hits = [(each["path"], each["line"], each["text"]) for each in result.data["matches"]]
                stale += hits != [(path, 1, token)]
                indexed += used_index
                if number % 3 == 0:
                    random_edit(chance, root)
                    arguments = random_search(chance)
                    compared += 1
                    if await toolkit.call("search", arguments) != await scanning.call("search", arguments):
                        different += 1
                        print(f"after write {number}, replies differ for {arguments}")
    print(f"{stale} stale results in {writes} writes; the index answered {indexed} of those searches")
    print(f"{different} of {compared} random searches after a random edit differed from a scan")
    return bool(stale or different)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(run(Path(folder), options.writes, random.Random(options.seed))))
