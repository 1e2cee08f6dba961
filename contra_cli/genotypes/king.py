"""KING-robust kinship (Manichaikul et al. 2010, Bioinformatics 26:2867), on bit planes of each sample."""

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.genotypes.twobit.bits import popcount
from contra_cli.genotypes.view import Genotypes
from contra_cli.jit import inlined, kernel
from contra_cli.observations import RelatedPairs

MOST_MARKERS = 16384  # Chosen. The 16-bit tallies would allow up to 65,535.
_SCREEN_WORDS = 32  # Chosen: every pair is first compared on this many words of 64 markers,
_SCREEN_SHARE = 0.55  # and must reach this share of the threshold there, and then on twice as many.
_MOST_RELATIVES = 64  # Chosen: more for one person is a pedigree, which needs no list.
_TILE = 64


class King:
    """Estimates kinship from the result of `sample_planes`, which has a row for each sample."""

    def __init__(self, planes: Array) -> None:
        self._planes = planes
        spare = _margin(planes.shape[2], _SCREEN_WORDS)
        self._screen = np.ascontiguousarray(planes[:, :, spare : planes.shape[2] - spare])

    def __len__(self) -> int:
        return len(self._planes)

    @property
    def n_markers(self) -> int:
        """Rounded up to a multiple of 128."""
        return 64 * self._planes.shape[2]

    def of_samples(self, samples: Array) -> King:
        return King(self._planes[samples])

    def halves(self) -> list[King]:
        """On each half of the genome."""
        return [King(np.ascontiguousarray(half)) for half in np.split(self._planes, 2, axis=2)]

    def kinship(self, pairs: Array) -> Array:
        return np.array([_kinship(self._planes, a, b, 0) for a, b in pairs.tolist()])

    def related_pairs(self, start: int, stop: int, threshold: float) -> RelatedPairs:
        """The pairs of samples from `start` up to `stop` with earlier samples."""
        partners = np.full((stop - start, _MOST_RELATIVES), -1, np.int32)
        kinship = np.zeros(partners.shape, np.float32)
        margin = _margin(self._planes.shape[2], 2 * _SCREEN_WORDS)
        _search(self._planes, self._screen, margin, start, threshold, partners, kinship)
        row, slot = np.nonzero(partners >= 0)
        return RelatedPairs(np.c_[partners[row, slot], start + row], kinship[row, slot])


def _margin(n_words: int, n_middle: int) -> int:
    return max(0, n_words - n_middle) // 2


def sample_planes(markers: Genotypes, ordered_map: OrderedMap) -> Array:
    """(samples, 2, words): which markers are homozygous, and their codes' high bits.

    Each half of the words holds one half of the genome, so that the halves' estimates differ only
    by noise, and the middle words hold an even spread of both, for the screen.
    """
    n_words = 2 * -(-len(markers) // 128)
    planes = np.empty((markers.n_samples, 2, n_words), np.uint64)
    halves = np.array_split(np.arange(len(markers)), 2)

    def fill(word: int) -> None:
        half, k = divmod(word, n_words // 2)
        first = k if half else n_words // 2 - 1 - k
        bits = _transpose(markers.read(halves[half][first :: n_words // 2]).hard_calls())
        planes[:, :, word] = bits.transpose(2, 1, 0).reshape(-1, 2)[: len(planes)]

    list(ordered_map(fill, range(n_words)))
    return planes


@kernel
def _transpose(packed: Array) -> Array:
    bits = np.zeros((2, 4, packed.shape[1]), np.uint64)
    for j in range(len(packed)):
        for lane in range(4):
            for b in range(packed.shape[1]):
                code = packed[j, b] >> 2 * lane
                bits[0, lane, b] |= np.uint64(~(code ^ code >> 1) & 1) << np.uint64(j)
                bits[1, lane, b] |= np.uint64(code >> 1 & 1) << np.uint64(j)
    return bits


@inlined
def _pair_bits(
    homozygous_a: np.uint64, high_a: np.uint64, homozygous_b: np.uint64, high_b: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Where only a is heterozygous, only b, and both; and where they are opposite homozygotes."""
    a, b = high_a & ~homozygous_a, high_b & ~homozygous_b
    return a & homozygous_b, b & homozygous_a, a & b, homozygous_a & homozygous_b & (high_a ^ high_b)


@inlined
def _tallies(homozygous_a: np.uint64, high_a: np.uint64, homozygous_b: np.uint64, high_b: np.uint64) -> int:
    """Four 16-bit counts in one word, so that one sum serves them all."""
    only_a, only_b, shared, opposite = _pair_bits(homozygous_a, high_a, homozygous_b, high_b)
    return popcount(only_a) + (popcount(only_b) << 16) + (popcount(shared) << 32) + (popcount(opposite) << 48)


@inlined
def _estimate(tallies: int) -> float:
    alone_a, alone_b = tallies & 0xFFFF, tallies >> 16 & 0xFFFF
    fewer_heterozygous = min(alone_a, alone_b) + (tallies >> 32 & 0xFFFF)
    distance = 4 * (tallies >> 48) + alone_a + alone_b
    return 0.5 - distance / (4 * fewer_heterozygous) if fewer_heterozygous else -1.0


@kernel
def _kinship(planes: Array, a: int, b: int, margin: int | np.int64) -> float:
    """Without so many words at each end."""
    tallies = 0
    for k in range(planes.shape[2] - 2 * margin):
        w = np.uint64(margin + k)
        tallies += _tallies(planes[a, 0, w], planes[a, 1, w], planes[b, 0, w], planes[b, 1, w])
    return _estimate(tallies)


@kernel
def _search(
    planes: Array, screen: Array, margin: int, start: int, threshold: float, partners: Array, kinship: Array
) -> None:
    found, stop = np.zeros(len(partners), np.int64), start + len(partners)
    tile, near = np.zeros((screen.shape[2], 2, _TILE), np.uint64), np.empty(_TILE, np.int64)
    least = _SCREEN_SHARE * threshold
    farthest = np.zeros(stop + _TILE, np.int64)
    for a in range(stop):  # A pair has no more heterozygotes than either sample, which caps its distance.
        farthest[a] = (2 - 4 * least) * _heterozygotes(screen, a) + 1
    for first in range(0, stop, _TILE):
        for b in range(min(_TILE, stop - first)):  # With samples along the vectors, no sum runs across one.
            for w in range(len(tile)):
                tile[w, 0, b], tile[w, 1, b] = screen[first + b, 0, w], screen[first + b, 1, w]
        for a in range(max(start, first), stop):
            if not _mark_near(screen, a, tile, first, farthest, near):
                continue
            row = a - start
            for b in range(first, min(first + _TILE, a)):
                if (
                    near[b - first]
                    and found[row] < _MOST_RELATIVES
                    and _kinship(planes, a, b, margin) > least
                ):
                    estimate = _kinship(planes, a, b, np.int64(0))
                    if estimate > threshold:
                        partners[row, found[row]], kinship[row, found[row]] = b, estimate
                        found[row] += 1


@inlined
def _heterozygotes(planes: Array, a: int) -> int:
    count = 0
    for w in range(planes.shape[2]):
        count += popcount(planes[a, 1, w] & ~planes[a, 0, w])
    return count


@inlined
def _distance(homozygous_a: np.uint64, high_a: np.uint64, homozygous_b: np.uint64, high_b: np.uint64) -> int:
    """As in `_estimate`, at half the cost of the tallies."""
    only_a, only_b, _, opposite = _pair_bits(homozygous_a, high_a, homozygous_b, high_b)
    return popcount(only_a | only_b) + 4 * popcount(opposite)


@inlined
def _mark_near(screen: Array, a: int, tile: Array, first: int, farthest: Array, near: Array) -> int:
    """Leave 1 in `near` for each of the tile's samples that may pass the screen with a, and count them."""
    for b in range(_TILE):
        near[b] = 0
    for pair in range(len(tile) // 2):
        w = 2 * pair
        own = (screen[a, 0, w], screen[a, 1, w], screen[a, 0, w + 1], screen[a, 1, w + 1])
        for b in range(_TILE):
            even = _distance(own[0], own[1], tile[w, 0, b], tile[w, 1, b])
            near[b] += even + _distance(own[2], own[3], tile[w + 1, 0, b], tile[w + 1, 1, b])
    passing, own_limit = 0, farthest[a]
    for b in range(_TILE):
        near[b] = near[b] <= min(own_limit, farthest[np.uint64(first + b)])
        passing += near[b]
    return passing
