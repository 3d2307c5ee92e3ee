"""The messages of git's smart HTTP protocol, versions 0 and 2, as far as fetching one commit needs them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.text.untrusted import quote_untrusted

_FLUSH, _DELIMITER = b"0000", b"0001"
_PACK_BAND, _ERROR_BAND = b"\x01", b"\x03"
# 3fa9…c2 refs/tags/v1 peeled:77b0…1d
_REF = re.compile(r"([0-9a-f]{40}(?:[0-9a-f]{24})?) ([^ \0]+)(.*)", re.DOTALL)


class WantedObjects(NamedTuple):
    """The objects to fetch: one commit without its ancestors, or some files' contents."""

    ids: Sequence[str]
    is_commit: bool = True
    has_contents: bool = True
    """Whether a commit comes with its files' contents, and not only with its folders."""


class Advertisement(NamedTuple):
    capabilities: list[str]
    refs: dict[str, str]
    """The commit of HEAD and of each full ref name. Version 2 gives them only on request."""
    default_branch: str

    @property
    def is_version_2(self) -> bool:
        return "version 2" in self.capabilities

    def refs_request(self, prefixes: Sequence[str]) -> bytes:
        return self._command("ls-refs", ["peel", "symrefs", *(f"ref-prefix {each}" for each in prefixes)])

    @property
    def can_filter(self) -> bool:
        """Whether the server sends a commit without its files' contents, and then any of those."""
        if self.is_version_2:
            return any(each.startswith("fetch=") and "filter" in re.split("[= ]", each) for each in self.capabilities)
        return {"filter", "allow-reachable-sha1-in-want"} <= set(self.capabilities)

    def fetch_request(self, wanted: WantedObjects) -> bytes:
        first, *others = (f"want {each}" for each in wanted.ids)
        others += ["deepen 1"] * wanted.is_commit + ["filter blob:none"] * (not wanted.has_contents)
        if self.is_version_2:
            return self._command("fetch", [first, *others, "ofs-delta", "no-progress", "done"])
        # Azure DevOps refuses a client without `multi_ack`, though with nothing in common it changes nothing.
        ours = ["multi_ack", "multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress", "shallow"]
        ours += ["object-format=sha256"] + ["filter"] * (not wanted.has_contents)
        first = " ".join([first, *(each for each in ours if each in self.capabilities)])
        return _packets([first, *others]) + _FLUSH + _packets(["done"])

    def _command(self, name: str, arguments: Sequence[str]) -> bytes:
        hashing = [each for each in self.capabilities if each == "object-format=sha256"]
        return _packets([f"command={name}", *hashing]) + _DELIMITER + _packets(arguments) + _FLUSH


def parse_advertisement(body: bytes) -> Advertisement:
    """Parse a server's advertisement, or its answer to a request for refs."""
    capabilities, refs, default = list[str](), dict[str, str](), ""
    for packet in _Packets().read(body):
        line = packet.decode("utf-8", "surrogateescape").rstrip("\n")
        if not (found := _REF.fullmatch(line)):
            capabilities.append(line)
            continue
        commit, name, rest = found.groups()
        capabilities += rest[1:].split() if rest.startswith("\0") else []
        if peeled := re.search(r" peeled:([0-9a-f]{40,64})", rest):
            commit = peeled[1]
        if name == "HEAD" and (target := re.search(r"symref(?:=HEAD|-target):refs/heads/(\S+)", rest)):
            default = target[1]
        if name == "HEAD" or name.startswith("refs/"):
            refs[name.removesuffix("^{}")] = commit  # A tag's own id comes first, and then its commit's.
    return Advertisement(capabilities, refs, default)


class PackReader:
    """A reader that takes the answer to a fetch piece by piece, and passes on the pack in it."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write, self._packets = write, _Packets()

    def feed(self, data: bytes) -> None:
        for packet in self._packets.read(data):
            if packet.startswith(_PACK_BAND):
                self._write(packet[1:])


class _Packets:
    """A parser of git's packets. Each starts with its length, in four hexadecimal digits that count themselves."""

    def __init__(self) -> None:
        self._unread = b""

    def read(self, more: bytes) -> Iterator[bytes]:
        data, start = self._unread + more, 0
        while len(head := data[start : start + 4]) == 4:
            if not re.fullmatch(rb"[0-9a-f]{4}", head):
                raise ToolError("The server's answer is not in git's protocol.")
            if (end := start + max(4, int(head, 16))) > len(data):
                break
            if (packet := data[start + 4 : end]).startswith((b"ERR ", _ERROR_BAND)):
                said = packet.removeprefix(b"ERR ").removeprefix(_ERROR_BAND).decode("utf-8", "replace")
                raise ToolError(f"The server refused.{quote_untrusted(said.strip())}")
            if packet:
                yield packet
            start = end
        self._unread = data[start:]


def _packets(lines: Sequence[str]) -> bytes:
    encoded = (f"{line}\n".encode("utf-8", "surrogateescape") for line in lines)
    return b"".join(b"%04x%b" % (len(line) + 4, line) for line in encoded)
