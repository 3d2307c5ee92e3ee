"""One version of one file, and the document that holds it in the cluster."""

import math
import os
import re
from base64 import b64decode, b64encode
from collections import Counter
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes

from nearfar.files.prefilter.literals import fold, fold_file
from nearfar.languages.kinds import file_kind
from nearfar.places.catalog.cluster import Json
from nearfar.text.decoding import decode

PATH_END = "$$"
"""The mark that ends a path's grams. No folded text has it."""


class State(StrEnum):
    TEXT = "text"
    STRAY_NULS = "nuls"
    """Text that can be read, but that a search of a folder takes for a binary."""
    LINK = "link"
    """A symbolic link, whose content is where it leads."""
    # Of the rest, the catalog has only the name and size.
    BINARY = "binary"
    DOCUMENT = "document"
    LARGE = "large"

    @property
    def has_content(self) -> bool:
        return self in (State.TEXT, State.STRAY_NULS, State.LINK)


class FileEntry(NamedTuple):
    path: str
    """The file's path, which starts with its repository's name."""
    run: int
    """The number of the sync that sent it."""
    state: State
    blob: str
    size: int

    @classmethod
    def of_hit(cls, hit: Json) -> Self:
        fields = hit["fields"]
        run, state, blob, size = fields["about"][0].split()
        path = fields["path"][0]
        return cls(
            os.fsdecode(unquote_to_bytes(path)) if "%" in path else path, int(run), State(state), blob, int(size)
        )

    @property
    def id(self) -> str:
        """The document's id, from its run and path: no sync overwrites another's, and a retry writes the same one."""
        return blake2b(b"%d %b" % (self.run, os.fsencode(self.path)), digest_size=12).hexdigest()

    @property
    def repository(self) -> str:
        return self.path.partition("/")[0]


def as_term(path: str) -> str:
    """Spell a path as the index does. JSON cannot hold the bytes of one that is not UTF-8."""
    return quote(os.fsencode(path))


def squeezed(folded: bytes) -> bytes:
    """Replace each run of spaces with one. Indentation would be a third of all grams, and tell nothing."""
    return re.sub(rb"  +", b" ", folded)


def folded_path(path: str) -> bytes:
    return squeezed(fold(re.sub(r"[^ -~]", " ", path)))


def document_of(entry: FileEntry, content: bytes) -> Json:
    names, inner = as_term(entry.path).split("/"), entry.path.partition("/")[2]
    document: Json = {
        "path": "/".join(names),
        "within": ["/".join(names[:count]) for count in range(1, len(names) + 1)],
        "state": entry.state,
        "about": f"{entry.run} {entry.state} {entry.blob} {entry.size}",
        "kind": file_kind(inner),
        "run": entry.run,
        "path_grams": f"{folded_path(entry.path).decode()}{PATH_END} ",
    }
    if entry.state.has_content:
        try:
            document["text"] = content.decode()
        except UnicodeDecodeError:
            document["base64"] = b64encode(content).decode()
    return document | (_searched_fields(inner, decode(content)) if entry.state is State.TEXT else {})


def content_of(document: Json) -> bytes:
    return b64decode(document["base64"]) if "base64" in document else str(document["text"]).encode()


def _searched_fields(path: str, text: str) -> Json:
    """Return the fields that pick files: `grams` for `search`, and `words` and `names` for `find_code`."""
    from nearfar.documents.conversion import finished, read_packed_text
    from nearfar.languages.recognition import defining_lines
    from nearfar.languages.roles import line_roles
    from nearfar.ranking.words import path_text

    document = read_packed_text(path, text)
    # A file that only has the name of a notebook is searched as it is.
    text = finished(document).document.text if document else text.replace("\r\n", "\n")
    defined = {each.name for each in defining_lines(path, text, line_roles(text))}
    named = _terms(" ".join([path_text(path), *defined]))
    return {
        "grams": _grams(text),
        # BM25 gives little for each further occurrence, so a logarithm of them does as well and is far less to send.
        "words": "".join([f"{term} " * (1 + int(math.log2(count))) for term, count in _terms(text).items()]),
        "names": " ".join([*named, *{definition_term(name) for name in defined}]),
    }


def definition_term(name: str) -> str:
    """Return the index term for defining a name, which is the same for `Client.sendFile` and `send_file`."""
    from nearfar.ranking.words import name_hashes, qualified_parts

    return f"={name_hashes(qualified_parts(name))[1]:x}"


def _grams(text: str) -> str:
    """Fold a text for `grams`, one character a byte. No literal spans lines, so each distinct line is kept once."""
    lines = dict.fromkeys(map(str.strip, text.split("\n")))
    groups = ("\n".join([line for line in lines if line.isascii() is is_ascii]) for is_ascii in (True, False))
    # The last space lets a literal of three bytes start a gram, wherever it stands.
    return (squeezed(b"".join(fold_file(group.encode()) for group in groups)) + b" ").decode("latin-1")


def _terms(text: str) -> Counter[str]:
    counts = Counter[str]()
    for token, count in Counter(re.findall(r"\w+", text)).items():
        for term in _terms_of_token(token):
            counts[term] = counts.get(term, 0) + count
    return counts


@lru_cache(maxsize=1 << 17)
def _terms_of_token(token: str) -> tuple[str, ...]:
    from nearfar.ranking.postings import with_compounds
    from nearfar.ranking.words import stem_words

    return () if token[0].isdigit() else tuple(stem_words(with_compounds(token)))
