"""Rebuild the model that selects a page's main content.

python -m training WCXB/dev ARTICLES STRINGS

Each folder holds `html/`, and `ground-truth/`, `ground-truth.json` or `labels.json`.
"""

import argparse
from pathlib import Path

import numpy as np

from training.datasets import read_pages
from training.examples import example_of
from training.fit import fit_model

SHIPPED_MODEL = Path(__file__).parent.parent / "src/nearfar/documents/html/selecting/model.npz"


def main():
    parser = argparse.ArgumentParser("python -m training", description="Rebuild the content model from labelled pages.")
    parser.add_argument("folders", nargs="+", type=Path, help="labelled pages; see docs/extraction.md")
    parser.add_argument("--output", type=Path, default=SHIPPED_MODEL, help="where to write it (default: the package)")
    arguments = parser.parse_args()
    pages = [page for folder in arguments.folders for page in read_pages(folder)]
    examples = [example for page in pages if (example := example_of(page))]
    print(f"Training on {len(examples)} of {len(pages)} pages.", flush=True)
    np.savez_compressed(arguments.output, **fit_model(examples))
    print(f"Wrote {arguments.output} ({arguments.output.stat().st_size // 1000} KB).")


if __name__ == "__main__":
    main()
