"""Threads: how many posts are kept, and how many stand under their own author, beside trafilatura and defuddle.

    python benchmarks/threads.py HARVEST [--half 0|1] [--defuddle COMMAND] [--misses]

HARVEST is `corpus/goldDocuments` of fhgr/harvest: forum pages with their posts and authors, as its makers labelled
them. A post is kept if the output has 60% of its runs of three words, not counting those that it quotes from earlier
posts; the labels include buttons such as "Click to expand". It has its author if, of all the page's authors, that one
is the last named before it in a heading, or without headings in a short line.
"""

import argparse
import json
import re
import subprocess
import tempfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import urlsplit

import trafilatura
import turbohtml
from markdown_it import MarkdownIt

import nearfar

RENDERER = MarkdownIt("commonmark").enable("table")
MAX_BYLINE_WORDS = 14
KEPT_SHARE = 0.6


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def runs(own):
    return list(zip(own, own[1:], own[2:], strict=False)) or [tuple(own)]


def author_of(post, tree):
    """Return the labelled author's name. Some labels are the address of a profile, whose link has the name."""
    label = (post.get("user") or {}).get("surface_form") or ""
    links = (link.text for link in tree.select("a[href]") if link.attr("href") == label and len(link.text.strip()) > 1)
    return " ".join(words(min(links, key=len, default="" if re.search(r"[/?]", label) else label)))


def verdicts(markdown, posts):
    """Yield, for each post, whether it was kept, and whether it has its author."""
    blocks = turbohtml.parse(RENDERER.render(markdown)).select("h1, h2, h3, h4, h5, h6, p, pre, li, tr")
    has_headings = sum(block.tag in ("h2", "h3") for block in blocks) >= len(posts) / 2
    authors, text, owners, owner = sorted({author for _, author in posts if author}, key=len, reverse=True), [], [], ""
    for block in blocks:
        own = words(" ".join(block.strings))
        if len(own) <= MAX_BYLINE_WORDS and (block.tag in ("h2", "h3") or not has_headings):
            line = f" {' '.join(own)} ".partition(" reply to ")[0] + " "
            owner = next((name for name in authors if f" {name} " in line), "" if has_headings else owner)
        text += own
        owners += [owner] * len(own)
    places = defaultdict(set)
    for size in (1, 2, 3):
        for at in range(len(text)):
            places[tuple(text[at : at + size])].add(owners[at])
    earlier = set()
    for own, author in posts:
        new = [run for run in runs(own) if run not in earlier] or runs(own)
        earlier.update(new)
        found = [places[run] for run in new if run in places]
        is_kept = len(found) >= KEPT_SHARE * len(new)
        yield is_kept, is_kept and 2 * sum(author in each for each in found) > len(found)


def with_defuddle(command, html):
    with tempfile.NamedTemporaryFile("w", suffix=".html", encoding="utf-8") as file:
        file.write(html)
        file.flush()
        return subprocess.run([command, "parse", file.name, "--markdown"], capture_output=True, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", type=int, help="only these forums: 0 was used in tuning, and 1 held out")
    parser.add_argument("--defuddle", help="its command")
    parser.add_argument("--misses", action="store_true", help="list nearfar's, and leave out the others")
    arguments = parser.parse_args()
    converters = {"nearfar": lambda html, url: nearfar.to_markdown(html, url=url)}
    if not arguments.misses:
        converters["trafilatura"] = lambda html, url: trafilatura.extract(html, url=url, output_format="markdown") or ""
    if arguments.defuddle:
        converters["defuddle"] = lambda html, _: with_defuddle(arguments.defuddle, html)
    counts = Counter()
    for file in sorted(arguments.folder.glob("*.json")):
        page = json.loads(file.read_bytes())
        if arguments.half not in (None, zlib.crc32(urlsplit(page["url"]).netloc.encode()) % 2):
            continue
        tree = turbohtml.parse(page["html"])
        labelled = (
            (words(each["post_text"]["surface_form"]), author_of(each, tree))
            for each in page["gold_standard_annotation"]
        )
        posts = [post for post in labelled if post[0]]
        counts.update(pages=1, posts=len(posts), signed=sum(bool(author) for _, author in posts))
        for name, convert in converters.items():
            found = list(zip(posts, verdicts(convert(page["html"], page["url"]), posts), strict=True))
            counts[name, "kept"] += sum(is_kept for _, (is_kept, _) in found)
            counts[name, "right"] += sum(is_right for (_, author), (_, is_right) in found if author)
            missed = [
                (is_kept, author, own)
                for (own, author), (is_kept, is_right) in found
                if not is_kept or (author and not is_right)
            ]
            if arguments.misses and missed:
                is_kept, author, own = missed[0]
                print(file.name[:45], f"{len(missed)}/{len(posts)}", "author" if is_kept else "lost", author, own[:6])
    print(f"{counts['pages']} pages, {counts['posts']} posts, {counts['signed']} with a named author")
    for name in converters:
        kept, right = counts[name, "kept"] / counts["posts"], counts[name, "right"] / counts["signed"]
        print(f"{name}: {kept:.1%} kept, {right:.1%} right")


if __name__ == "__main__":
    main()
