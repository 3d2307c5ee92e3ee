"""Seeded HTML of odd shapes, each of which can be made at any size."""

import random
from itertools import count

# Elements that the converter treats specially. `{}` takes further attributes.
OPENERS = """
    <div{}> <p{}> <span{}> <pre{}> <code{}> <pre><code{}> <a{}> <b{}> <i{}> <font{}> <s{}> <sup{}> <q{}> <label{}>
    <h1{}> <h2{}> <dl><dt{}> <dl><dd{}> <ul><li{}> <ol><li{}> <blockquote{}> <main{}> <nav{}> <header{}> <footer{}>
    <article{}> <aside{}> <section{}> <details><summary{}> <button{}> <noscript{}> <dialog{}> <x-card{}> <form{}>
    <table{}><tr><td> <table><tr><th>a<th>b<tr><td{}> <table><tr{}><td> <table><caption{}> <td{}> <tr{}><td> <math{}>
    <mrow{}> <svg{}><style> <template{}> <slot{}> <div><template~shadowrootmode=open{}> <base{}> <img{}> <figure{}>
"""
ATTRIBUTES = """
    class=highlight class=language-py class=linenos class=copy-button class=line class=katex class=math class=note
    class=sig class=memproto class=hidden class=tabs class=flex class=menu class=toc class=rightside class=code hidden
    class=headerlink role=tablist role=tab role=tabpanel role=table role=row role=cell role=heading role=main
    href=#top href=/same id=same id=S:1 id=B:1 id=root aria-controls=same colspan=90 rowspan=900 alt=picture
    style=display:none style=visibility:hidden style=visibility:visible style=font-size:0 style=white-space:pre
    style=display:block
"""
LONG_ATTRIBUTES = ["class", "class", "href", "href", "style", "id", "alt", "src", "role", "data-language"]
FILLERS = ["ab ", "x", "/a", "-", "copy-", "1", "a:b;", " ", "(", "[", "`", "*", "\\(", "$", "&lt;a ", "\n", "\u200b"]
TEXTS = ["word ", "", "1\n", "A sentence that is long enough to be taken for the prose of a page, and not for a menu. "]
GENERATORS = ["", "", "", "Sphinx", "Doxygen", "rustdoc", "javadoc", "DocBook"]


def odd_page(seed, size):
    """A few parts, each of which is long, repeated or nested `size` times. Its length grows in line with `size`."""
    chance, numbers = random.Random(seed), count()

    def opener(is_long=False):
        attributes = "".join(f" {each}" for each in chance.sample(ATTRIBUTES.split(), chance.choice([0, 1, 1, 2])))
        if is_long:
            attributes = f' {chance.choice(LONG_ATTRIBUTES)}="{chance.choice(FILLERS) * 10 * size}"{attributes}'
        return chance.choice(OPENERS.split()).replace("~", " ").format(attributes)

    def long_opener():
        return opener(is_long=True)

    def long_text():
        return opener() + chance.choice(FILLERS) * 10 * size

    def nested():
        return "".join(opener() + chance.choice(TEXTS) for _ in range(chance.randint(1, 2))) * size

    def repeated():
        start, text, is_numbered = opener(), chance.choice(TEXTS), chance.random() < 0.3
        unit = f"{start}{text}</{start[1:].replace('>', ' ').split()[0]}>"
        return "".join(unit.replace(">", f" class=c{next(numbers)}>", is_numbered) for _ in range(size))

    head = f"<meta name=generator content='{chance.choice(GENERATORS)}'><script></script>"
    parts = [chance.choice([opener, long_opener, long_opener, nested]) for _ in range(chance.randint(1, 2))]
    parts += [chance.choice([long_text, nested, repeated, repeated]) for _ in range(chance.randint(1, 2))]
    return head + "".join(part() for part in parts)
