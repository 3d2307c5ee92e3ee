"""The command that rebuilds the model, and the scorer that runs it."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nearfar.documents.html import convert_html
from nearfar.documents.html.selecting.model import ContentModel

pytest.importorskip("lightgbm", reason="training needs the benchmarks extra")


def labelled_page(number):
    """The labels call the promotions content and the story clutter, which no shipped model would."""
    promotions = [f"Offer {number} {at} of the week" for at in range(15)]
    html = "".join(f'<div class="story s{at}"><p>{f"A long story, part {at}. " * 9}</p></div>' for at in range(15))
    html += "".join(f'<div class="promo"><span>{text}</span></div>' for text in promotions)
    return f"<script></script>{html}", promotions


def test_a_rebuilt_model_follows_its_labels(tmp_path):
    (tmp_path / "html").mkdir()
    labels = {}
    for number in range(40):
        html, content = labelled_page(number)
        (tmp_path / f"html/{number}.html.gz").write_bytes(gzip.compress(html.encode()))
        labels[number] = {"url": f"https://site{number}.example/", "articleBody": "\n".join(content)}
    (tmp_path / "ground-truth.json").write_text(json.dumps(labels))
    command = [sys.executable, "-m", "training", tmp_path, "--output", tmp_path / "model.npz"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)

    html, content = labelled_page(99)
    with np.load(tmp_path / "model.npz") as arrays:
        assert convert_html(html, model=ContentModel(arrays)).text.split("\n\n") == content
