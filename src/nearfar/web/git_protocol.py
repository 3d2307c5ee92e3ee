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

    def fetch_request(self, commit: str) -> bytes:
        """Return the request for a commit without its ancestors."""
        if self.is_version_2:
            return self._command("fetch", [f"want {commit}", "deepen 1", "ofs-delta", "no-progress", "done"])
        wanted = ("side-band-64k", "ofs-delta", "no-progress", "shallow", "object-format=sha256")
        first = " ".join(["want", commit, *(each for each in wanted if each in self.capabilities)])
        return _packets([first, "deepen 1"]) + _FLUSH + _packets(["done"])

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
