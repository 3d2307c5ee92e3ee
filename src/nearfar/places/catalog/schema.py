"""The two indexes, and their format's version. One has a document for each file, the other one for each repository."""

import re

from nearfar.files.prefilter.literals import GRAM_BYTES
from nearfar.places.catalog.cluster import Cluster, ClusterError, Json
from nearfar.text.printable import one_line

FORMAT = 1
"""The version of the indexes' format. Raise it whenever a file would give another document, or a query need one."""
DEFAULT_SHARDS = 4

_META = {"nearfar_format": FORMAT}
_REPLICAS = {"auto_expand_replicas": "0-1"}
# With segment replication a replica lags behind a refresh, and a search there would miss what was just published.
_SETTINGS = _REPLICAS | {"replication.type": "DOCUMENT", "refresh_interval": "30s"}
_GRAMS = {"type": "text", "analyzer": "grams", "norms": False}
_TERMS = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
_FILE_FIELDS = {
    "path": {"type": "keyword"},
    "within": {"type": "keyword", "doc_values": False},
    "state": {"type": "keyword", "doc_values": False},
    "about": {"type": "keyword", "index": False},
    "kind": {"type": "byte"},
    "run": {"type": "long"},
    "grams": _GRAMS,
    "path_grams": _GRAMS,
    "words": _TERMS,
    "names": _TERMS,
}
_ONLY_SEARCHED = ["within", "grams", "path_grams", "words", "names"]


def require_format(cluster: Cluster, found: object) -> None:
    if found is None:
        raise ClusterError(
            f"{cluster.shown} has an index named {cluster.files} or {cluster.records} that records no format, so "
            "nearfar did not make it. Set catalog_index to another name."
        )
    if found != FORMAT:
        raise ClusterError(
            f"{cluster.shown} has format version {one_line(str(found)[:20])}, and this nearfar knows only version "
            f"{FORMAT}. Upgrade nearfar, or fill a new catalog under another catalog_index."
        )


async def existing_indexes(cluster: Cluster) -> set[str]:
    """Return the names of the catalog's indexes that exist. Raises ClusterError if one has another format."""
    found = set()
    for index in (cluster.files, cluster.records):
        # Behind an alias, the reply has the real index's name.
        for each in (await cluster.request("GET", f"/{index}/_mapping", none_for=[404])).values():
            require_format(
                cluster, each["mappings"].get("_meta", {}).get("nearfar_format") if _is_mapping(each) else None
            )
            found.add(index)
    return found


def _is_mapping(value: object) -> bool:
    return isinstance(value, dict) and "mappings" in value


async def create_indexes(cluster: Cluster, shards: int) -> None:
    """Create the indexes that are missing. Several machines may do this at once."""
    wanted = {cluster.files: _files_index(shards), cluster.records: _records_index()}
    if len(existing := await existing_indexes(cluster)) == 1:
        is_filled = (await cluster.request("GET", f"/{(left := min(existing))}/_count"))["count"]
        if is_filled and len(existing := await existing_indexes(cluster)) == 1:
            raise ClusterError(
                f"{cluster.shown} has lost its index {min(wanted.keys() - existing)}. "
                f"Restore that, or delete {left} too and add the repositories again."
            )
    for index in (each for each in wanted if each not in existing):
        await _create(cluster, index, wanted[index])


async def _create(cluster: Cluster, index: str, definition: Json) -> None:
    try:
        await cluster.request("PUT", f"/{index}", definition)
    except ClusterError as error:
        # A cluster that balances copies over its zones wants one in each.
        zones = re.search(r"awareness attributes \[(\d{1,2})\]", str(error))
        if zones and "number_of_replicas" not in definition["settings"]:
            replicas = {"number_of_replicas": int(zones[1]) - 1, "auto_expand_replicas": f"0-{int(zones[1]) - 1}"}
            await _create(cluster, index, definition | {"settings": definition["settings"] | replicas})
        elif "resource_already_exists" not in str(error):
            raise


def _files_index(shards: int) -> Json:
    analysis = {
        "tokenizer": {"grams": {"type": "ngram", "min_gram": GRAM_BYTES, "max_gram": GRAM_BYTES}},
        "analyzer": {"grams": {"tokenizer": "grams"}},
    }
    return {
        "settings": _SETTINGS | {"number_of_shards": shards, "analysis": analysis},
        "mappings": {
            "_meta": _META,
            "dynamic": False,
            "_source": {"excludes": _ONLY_SEARCHED},
            "properties": _FILE_FIELDS,
        },
    }


def _records_index() -> Json:
    """Define the index of records. It has one shard, so that sequence numbers put all changes in one order."""
    return {
        "settings": _SETTINGS | {"number_of_shards": 1},
        "mappings": {"_meta": _META, "dynamic": False, "properties": {"stamp": {"type": "long"}}},
    }
