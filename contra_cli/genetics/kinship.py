"""Related pairs by KING-robust, on bit planes with a row for each sample."""

from statistics import NormalDist

import numpy as np

from contra_cli.arrays import Array, OrderedMap, random_stream
from contra_cli.genetics.bits import popcount
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.inputs.kinship import RelatedPairs
from contra_cli.jit import inlined, kernel

MOST_MARKERS = 16384
THIRD_DEGREE = 2**-4.5  # KING's lower bound for first cousins
_SCREEN_WORDS = 32  # Every pair is first compared on this many words of 64 markers.
_SCREEN_SHARE = 0.55  # of the threshold, which a pair must reach there
_MOST_RELATIVES = 64  # of one person in one call; more than this is a pedigree, which needs no list
_TILE = 64
_SPOT_CHECKED = 1000  # samples, which meet omissions that touch one in 200 with a chance of 99%
_CLEARLY_RELATED = 1.3  # times the threshold; nearer to it, two estimates may fall on either side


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
        bits = _transpose(markers.read(halves[half][k if half else n_words // 2 - 1 - k :: n_words // 2]))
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
def _tallies(homozygous_a: np.uint64, high_a: np.uint64, homozygous_b: np.uint64, high_b: np.uint64) -> int:
    """Four 16-bit counts in one word, so that one sum serves them all."""
    only_a, only_b = high_a & ~homozygous_a & homozygous_b, high_b & ~homozygous_b & homozygous_a
    shared = high_a & ~homozygous_a & high_b & ~homozygous_b
    opposite = homozygous_a & homozygous_b & (high_a ^ high_b)
    return popcount(only_a) + (popcount(only_b) << 16) + (popcount(shared) << 32) + (popcount(opposite) << 48)


@inlined
def _estimate(tallies: int) -> float:
    alone_a, alone_b = tallies & 0xFFFF, tallies >> 16 & 0xFFFF
    fewer_heterozygous = min(alone_a, alone_b) + (tallies >> 32 & 0xFFFF)
    distance = 4 * (tallies >> 48) + alone_a + alone_b
    return 0.5 - distance / (4 * fewer_heterozygous) if fewer_heterozygous else -1.0


@kernel
def king(planes: Array, a: int, b: int) -> float:
    """The KING-robust kinship of two rows."""
    tallies = 0
    for w in range(planes.shape[2]):
        tallies += _tallies(planes[a, 0, w], planes[a, 1, w], planes[b, 0, w], planes[b, 1, w])
    return _estimate(tallies)


def least_kinship(planes: Array) -> float:
    """Third degree, or more where the markers are so few that noise would pass for it."""
    n, _, n_words = planes.shape
    a, b = random_stream(0, "kinship").integers(n, size=(2, 1000))
    halves = [np.ascontiguousarray(half) for half in np.split(planes[np.r_[a, b]], 2, axis=2)]
    gaps = [king(halves[0], k, 1000 + k) - king(halves[1], k, 1000 + k) for k in range(1000)]
    noise = max(1.4826 * float(np.median(np.abs(gaps))) / 2, 0.5 / np.sqrt(64 * n_words))
    return max(THIRD_DEGREE, NormalDist().inv_cdf(1 - 0.02 / n) * noise)


def screen_planes(planes: Array) -> Array:
    spare = max(0, planes.shape[2] - _SCREEN_WORDS) // 2
    return np.ascontiguousarray(planes[:, :, spare : planes.shape[2] - spare])


def related_pairs(planes: Array, screen: Array, start: int, stop: int, threshold: float) -> RelatedPairs:
    """The pairs of samples in [start, stop) with earlier samples, and their kinship."""
    partners = np.full((stop - start, _MOST_RELATIVES), -1, np.int32)
    kinship = np.zeros(partners.shape, np.float32)
    _search(planes, screen, start, threshold, partners, kinship)
    row, slot = np.nonzero(partners >= 0)
    return RelatedPairs(np.c_[partners[row, slot], start + row], kinship[row, slot])


def omits_relatives(listed: RelatedPairs, planes: Array, threshold: float, family_ids: Array) -> bool:
    """Compares some samples with everyone, and each with the next of its family, in linear time."""
    n, least = len(planes), _CLEARLY_RELATED * threshold
    order = random_stream(0, "spot check").permutation(n)
    shuffled = planes[order]
    spotted = order[
        related_pairs(shuffled, screen_planes(shuffled), max(n - _SPOT_CHECKED, 0), n, least).pairs
    ]
    by_family = order[
        np.argsort(np.unique(family_ids.astype(str), return_inverse=True)[1][order], kind="stable")
    ]
    neighbours = np.c_[by_family[:-1], by_family[1:]][family_ids[by_family[:-1]] == family_ids[by_family[1:]]]
    related = np.array([king(planes, a, b) > least for a, b in neighbours.tolist()], bool)
    pairs = np.sort(np.r_[spotted, neighbours[related]], axis=1)
    return not np.isin(RelatedPairs(pairs, np.ones(len(pairs))).keys(), listed.keys()).all()


@kernel
def _search(
    planes: Array, screen: Array, start: int, threshold: float, partners: Array, kinship: Array
) -> None:
    found, stop = np.zeros(len(partners), np.int64), start + len(partners)
    tile, tallies = np.zeros((screen.shape[2], 2, _TILE), np.uint64), np.empty(_TILE, np.int64)
    for first in range(0, stop, _TILE):
        for b in range(min(_TILE, stop - first)):  # With samples along the vectors, no sum runs across one.
            for w in range(len(tile)):
                tile[w, 0, b], tile[w, 1, b] = screen[first + b, 0, w], screen[first + b, 1, w]
        for a in range(max(start, first), stop):
            if not _screen(screen, a, tile, _SCREEN_SHARE * threshold, tallies):
                continue
            row = a - start
            for b in range(first, min(first + _TILE, a)):
                if tallies[b - first] and found[row] < _MOST_RELATIVES:
                    estimate = king(planes, a, b)
                    if estimate > threshold:
                        partners[row, found[row]], kinship[row, found[row]] = b, estimate
                        found[row] += 1


@inlined
def _screen(screen: Array, a: int, tile: Array, least: float, tallies: Array) -> int:
    """Leave 1 in `tallies` for each of the tile's samples that may be kin to a, and count them."""
    for b in range(_TILE):
        tallies[b] = 0
    for pair in range(len(tile) // 2):
        w = 2 * pair
        own = (screen[a, 0, w], screen[a, 1, w], screen[a, 0, w + 1], screen[a, 1, w + 1])
        for b in range(_TILE):
            even = _tallies(own[0], own[1], tile[w, 0, b], tile[w, 1, b])
            tallies[b] += even + _tallies(own[2], own[3], tile[w + 1, 0, b], tile[w + 1, 1, b])
    passing = 0
    for b in range(_TILE):
        tallies[b] = _estimate(tallies[b]) > least
        passing += tallies[b]
    return passing
