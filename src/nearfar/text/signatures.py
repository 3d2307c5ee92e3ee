"""Recognising a file's type, and an image's size, from its first bytes."""

import re
import struct
from contextlib import suppress

SIGNATURES = {
    "application/pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-\d",
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0..\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb"\0\0..ftypavif",
    "image/heic": rb"\0\0..ftyphei[cx]",
    "video/mp4": rb"\0\0..ftyp(?:iso|mp4)",
    "audio/mpeg": rb"ID3[\x02-\x04]\0",
    "audio/wav": rb"RIFF....WAVE",
    "application/x-xz": rb"\xfd7zXZ\0",
    "application/x-bzip2": rb"BZh\d1AY&SY",
    "application/zstd": rb"\x28\xb5\x2f\xfd",
    "application/x-7z-compressed": rb"7z\xbc\xaf\x27\x1c",
    "application/x-tar": rb".{257}ustar(?:\x0000|  \0)",
    "application/x-msdownload": rb"MZ[\x90xP]\0",
    "application/zip": rb"PK\x03\x04",
    "application/gzip": rb"\x1f\x8b\x08",
    "application/wasm": rb"\0asm",
    "application/x-executable": rb"\x7fELF",
    "application/vnd.sqlite3": rb"SQLite format 3\0",
    "application/x-ole-storage": rb"\xd0\xcf\x11\xe0",
}
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")

_HEAD_BYTES = 1445
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 1000


def signed_type(data: bytes) -> str:
    """Return the media type that the first bytes show, or ""."""
    head = data[:_HEAD_BYTES]
    return next((name for name, signature in SIGNATURES.items() if re.match(signature, head, re.DOTALL)), "")


def with_dimensions(media: str, data: bytes) -> str:
    """Return `image/png, 640x480 pixels`, or just the type for anything but an image with a whole header."""
    return f"{media}, {size[0]}x{size[1]} pixels" if (size := dimensions(data)) else media


def dimensions(data: bytes) -> tuple[int, ...] | None:
    """Return an image's width and height, or None."""
    with suppress(struct.error):
        return _dimensions(signed_type(data), data)
    return None


def _dimensions(media: str, data: bytes) -> tuple[int, ...] | None:
    match media, data[12:16]:
        case "image/png", b"IHDR":
            return struct.unpack_from(">II", data, 16)
        case "image/gif", _:
            return struct.unpack_from("<HH", data, 6)
        case "image/webp", b"VP8 ":
            return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
        case "image/webp", b"VP8L":
            (bits,) = struct.unpack_from("<I", data, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case "image/webp", b"VP8X":
            return tuple(int.from_bytes(side, "little") + 1 for side in struct.unpack_from("3s3s", data, 24))
        case "image/jpeg", _:
            position = 2
            for _ in range(_MAX_JPEG_SEGMENTS):
                marker, length = struct.unpack_from(">xBH", data, position)
                if marker in _JPEG_FRAMES:
                    return struct.unpack_from(">HH", data, position + 5)[::-1]
                position += 2 + length
    return None
