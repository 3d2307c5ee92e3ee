"""Read labelled pages from a folder of WCXB or of the article extraction benchmark."""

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
    """WCXB's page type, or "news" for the article benchmark."""
    content: str

    def html(self) -> str:
        data = self.file.read_bytes()
        return (gzip.decompress(data) if self.file.suffix == ".gz" else data).decode("utf-8", "replace")

    @property
    def site(self) -> str:
        """Roughly the registered domain, so that a site's subdomains count as one site."""
        labels = (urlsplit(self.url).hostname or self.file.name).split(".")
        has_second_level = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
        return ".".join(labels[-3:] if has_second_level else labels[-2:])


def read_pages(folder: Path) -> list[LabelledPage]:
    pages = list(_articles(folder) if (folder / "ground-truth.json").exists() else _wcxb(folder))
    if not pages:
        raise SystemExit(f"{folder} has neither ground-truth.json nor ground-truth/*.json. See docs/extraction.md.")
    return pages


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
