"""Signatures: a bit set of the hashes of each file's four-byte sequences. A file that lacks a bit lacks the text."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from nearfar.files.prefilter.literals import GRAM_BYTES, AllOf, Requirement

MAX_GRAMS_A_TEXT = 48
MIN_TABLE_FILES = 100
PIECE_BYTES = 1 << 20
"""The most text that is hashed at once, since hashing takes twelve times its room."""

_MULTIPLIER, _BEFORE, _AFTER = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35], np.uint32)
_MASKS = np.array([[128 >> bit] for bit in range(8)], np.uint8)


def hash_bits(size: int) -> int:
    """Return the hash's width for a file of this size. Distinct sequences grow about as size to the power 2/3."""
    return max(11, (2 * size.bit_length() + 15) // 3)


def _hashes(text: bytes) -> NDArray[np.uint32]:
    """Hash every four bytes, and longer sequences around each `_`.

    A large file has nearly all the four-byte pieces of a name such as `post_action` somewhere, but seldom its joint.
    """
    grams = np.ndarray((max(0, len(text) - GRAM_BYTES + 1),), np.uint32, text, strides=(1,))
    joints = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("_"))
    first, last = np.searchsorted(joints, (GRAM_BYTES, len(text) - GRAM_BYTES)).tolist()
    before, after = grams[joints[first:] - GRAM_BYTES] * _BEFORE, grams[joints[:last] + 1] * _AFTER
    first3, last3 = np.searchsorted(joints, (3, len(text) - 3)).tolist()
    across = grams[joints[first3:last3] - 3] * _BEFORE ^ grams[joints[first3:last3]] * _AFTER
    hashes = np.concatenate((across, before, after, grams))
    hashes *= _MULTIPLIER
    return hashes


def _texts_in(requirement: Requirement) -> list[bytes]:
    return [requirement] if isinstance(requirement, bytes) else [*chain.from_iterable(map(_texts_in, requirement[0]))]


class _Table:
    """Signatures of one width. Each is a column, so that testing one bit of all of them reads one row."""

    def __init__(self, bits: int, capacity: int) -> None:
        self.shift = np.uint32(32 - bits)
        self.rows = np.zeros((1 << (bits - 3), capacity), np.uint8)
        self.paths = [""] * capacity
        self.free = list(reversed(range(capacity)))

    def may_hold(self, requirement: Requirement, hashed: Mapping[bytes, NDArray[np.uint32]]) -> NDArray[np.bool_]:
        if isinstance(requirement, bytes):
            positions = hashed[requirement] >> self.shift
            return np.asarray((self.rows[positions >> 3] & _MASKS[positions & 7]).min(axis=0) > 0)
        combine = np.logical_and if isinstance(requirement, AllOf) else np.logical_or
        first, *rest = requirement[0]
        result = self.may_hold(first, hashed)
        for each in rest:
            combine(result, self.may_hold(each, hashed), out=result)
        return result


class Signatures:
    def __init__(self) -> None:
        self._tables: dict[int, list[_Table]] = {}
        self._columns: dict[str, tuple[_Table, int]] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, path: str) -> bool:
        return path in self._columns

    def reserve(self, sizes: Iterable[int]) -> None:
        """Make room for files of these sizes at once, since a query is quickest over few tables."""
        for bits, count in Counter(map(hash_bits, sizes)).items():
            tables = self._tables.setdefault(bits, [])
            if (missing := count - sum(len(table.free) for table in tables)) > 0:
                tables.append(_Table(bits, missing + (MIN_TABLE_FILES >> max(0, bits - hash_bits(PIECE_BYTES)))))

    def put(self, path: str, size: int, folded: bytes) -> None:
        """Store a file's signature. Room for a file of this `size` must have been reserved."""
        table = next(table for table in self._tables[hash_bits(size)] if table.free)
        bits = np.zeros(8 * len(table.rows), np.bool_)
        for start in range(0, len(folded), PIECE_BYTES):
            hashes = _hashes(folded[start : start + PIECE_BYTES + 2 * GRAM_BYTES])
            hashes >>= table.shift
            bits[hashes.astype(np.intp)] = True
        column = table.free.pop()
        table.rows[:, column] = np.packbits(bits)
        table.paths[column] = path
        self._columns[path] = table, column

    def discard(self, path: str) -> None:
        if slot := self._columns.pop(path, None):
            table, column = slot
            table.rows[:, column] = 0
            table.free.append(column)

    def candidates(self, requirement: Requirement) -> list[str]:
        hashed = {text: _hashes(text)[:MAX_GRAMS_A_TEXT] for text in _texts_in(requirement)}
        return [
            table.paths[column]
            for tables in self._tables.values()
            for table in tables
            for column in np.flatnonzero(table.may_hold(requirement, hashed)).tolist()
        ]
