"""Read labelled pages from a folder of WCXB, the article extraction benchmark, or trafilatura's evaluation set."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit


class LabelledPage(NamedTuple):
    file: Path
    url: str
    kind: str
    """WCXB's page type, "news" for the article benchmark, or "strings" for trafilatura's set."""
    content: str = ""
    wanted: tuple[str, ...] = ()
    """In place of `content`, a few strings that must be kept."""
    unwanted: tuple[str, ...] = ()

    def html(self) -> str | bytes:
        data = self.file.read_bytes()
        if self.kind == "strings":  # Saved as they were served, in any encoding.
            return data
        return (gzip.decompress(data) if self.file.suffix == ".gz" else data).decode("utf-8", "replace")

    @property
    def site(self) -> str:
        """Roughly the registered domain, so that a site's subdomains count as one site."""
        labels = (urlsplit(self.url).hostname or self.file.name).split(".")
        has_second_level = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
        return ".".join(labels[-3:] if has_second_level else labels[-2:])


def read_pages(folder: Path) -> list[LabelledPage]:
    for name, read in (("ground-truth", _wcxb), ("ground-truth.json", _articles), ("labels.json", _strings)):
        if (folder / name).exists():
            return list(read(folder))
    raise SystemExit(f"{folder} has no ground-truth/, ground-truth.json or labels.json. See docs/extraction.md.")


def _strings(folder: Path) -> Iterator[LabelledPage]:
    for key, label in sorted(json.loads((folder / "labels.json").read_bytes()).items()):
        file = folder / "html" / label["file"]
        url = key if key.startswith("http") else ""  # Without one, the file's name stands for the site.
        yield LabelledPage(file, url, "strings", wanted=tuple(label["with"]), unwanted=tuple(label["without"]))


def _articles(folder: Path) -> Iterator[LabelledPage]:
    for name, label in sorted(json.loads((folder / "ground-truth.json").read_bytes()).items()):
        yield LabelledPage(_page_file(folder, name), label["url"], "news", label["articleBody"])


def _wcxb(folder: Path) -> Iterator[LabelledPage]:
    for file in sorted((folder / "ground-truth").glob("*.json")):
        label = json.loads(file.read_bytes())
        kind = (label.get("_internal") or {}).get("page_type") or "article"
        yield LabelledPage(
            _page_file(folder, file.stem),
            label.get("url") or "",
            kind["primary"] if isinstance(kind, dict) else kind,
            label["ground_truth"].get("main_content") or "",
        )


def _page_file(folder: Path, name: str) -> Path:
    packed = folder / "html" / f"{name}.html.gz"
    return packed if packed.exists() else packed.with_suffix("")
