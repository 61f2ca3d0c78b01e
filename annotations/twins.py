"""Reports with the same or nearly the same text, found by comparing short sketches of them (MinHash)."""

import string
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from annotations.splits import linked_groups

BINS = 64
SHINGLE_BYTES = 12
# The share of their shingles that twins have in common. The second applies among reports from one template.
LIKENESS = (0.75, 0.9)
# More different texts than this, all alike, were filled in from a template and not copied from each other.
MOST_VERSIONS = 10

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_IGNORED = (string.whitespace + ".,;:!?'\"()[]").encode()
_BIN_STARTS = np.arange(BINS, dtype=np.uint32) * np.uint32(2**32 // BINS)
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


def sketch(text: str) -> bytes:
    """The least hash in each bin, over every run of twelve bytes. Case, spacing and stops do not count."""
    letters = text.encode(errors="replace").translate(_LOWER, _IGNORED).ljust(SHINGLE_BYTES)
    words = np.ndarray(len(letters) - 7, "<u8", letters, strides=1)
    mixed = words[: 8 - SHINGLE_BYTES] * _MIXERS[0]
    mixed ^= words[SHINGLE_BYTES - 8 :]
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MIXERS[1]
    hashes = (mixed >> np.uint64(32)).astype(np.uint32)
    hashes.sort()
    least: NDArray[np.uint32] = hashes.take(hashes.searchsorted(_BIN_STARTS), mode="wrap")
    return least.astype("<u2").tobytes()


def find_twins(sketches: Iterable[tuple[int, bytes]]) -> dict[int, int]:
    """For each key that has twins, the first key among them."""
    places: dict[bytes, int] = {}
    place_of = {key: places.setdefault(found, len(places)) for key, found in sketches}
    matrix = np.frombuffer(b"".join(places), "<u2").reshape(-1, BINS)
    pairs, likeness = _candidates(matrix)
    family: dict[int, int] = {}
    for least in reversed(LIKENESS):
        family |= _families(pairs[likeness >= least].tolist())
    sizes = Counter(family.get(place, place) for place in place_of.values())
    first: dict[int, int] = {}
    return {
        key: first.setdefault(group, key)
        for key, place in place_of.items()
        if sizes[group := family.get(place, place)] > 1
    }


def _candidates(matrix: NDArray[np.uint16]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Pairs of rows that agree in four bins running, and the share of all bins in which they agree."""
    pairs, likeness = [], []
    for band in matrix.view("<u8").T:
        order = np.argsort(band, kind="stable")
        same = np.flatnonzero(band[order[1:]] == band[order[:-1]])
        found = np.stack([order[same], order[same + 1]], axis=1)
        agreement = (matrix[found[:, 0]] == matrix[found[:, 1]]).mean(axis=1)
        pairs.append(found[agreement >= min(LIKENESS)])
        likeness.append(agreement[agreement >= min(LIKENESS)])
    distinct, firsts = np.unique(np.concatenate(pairs), axis=0, return_index=True)
    return distinct, np.concatenate(likeness)[firsts]


def _families(pairs: list[list[int]]) -> dict[int, int]:
    leaders = linked_groups(pairs)
    family = {row: pairs[leader][0] for pair, leader in zip(pairs, leaders, strict=True) for row in pair}
    sizes = Counter(family.values())
    return {row: head for row, head in family.items() if sizes[head] <= MOST_VERSIONS}
