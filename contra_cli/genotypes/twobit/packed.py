"""Genotypes at two bits a call, as in a .bed file: a row a variant, padded with missing calls.

A call's code is its number in `calls`.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO
from contra_cli.genotypes.twobit.bits import lowest_bit, popcount
from contra_cli.genotypes.twobit.packing import pack_fields, padded_width
from contra_cli.jit import kernel

LOW_BITS = np.uint64(0x5555555555555555)
HIGH_BITS = np.uint64(0xAAAAAAAAAAAAAAAA)
BIT = np.uint64(1)


def padded_size(n_samples: int) -> int:
    return 4 * padded_width(n_samples)


def words(packed: Array) -> Array:
    return packed.view(np.uint64)


def pack(codes: Array, padding: int = MISSING) -> Array:
    """Pack the last axis."""
    full = np.full((*codes.shape[:-1], padded_size(codes.shape[-1])), padding, np.uint8)
    full[..., : codes.shape[-1]] = codes
    return pack_fields(full.reshape(-1, full.shape[-1])).reshape(*codes.shape[:-1], full.shape[-1] // 4)


def unpack(packed: Array, n_samples: int) -> Array:
    """Unpack the last axis."""
    return unpack_row(packed.ravel()).reshape(*packed.shape[:-1], 4 * packed.shape[-1])[..., :n_samples]


@kernel
def unpack_row(row: Array) -> Array:
    quads = np.empty(len(row), np.uint32)
    for b in range(len(row)):
        byte = np.uint32(row[b])
        quads[b] = (byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303
    return quads.view(np.uint8)


def sample_bits(mask: Array) -> Array:
    """A row of words with the low bit set for each sample in the mask."""
    return words(pack(mask, padding=0))


def count_codes(packed: Array, mask: Array) -> Array:
    """(variants, 4): how many of the masked samples have each code."""
    counts = np.empty((len(packed), 4), np.int32)
    _count_codes(words(packed), sample_bits(mask), int(mask.sum()), counts)
    return counts


@kernel
def _count_codes(rows: Array, mask: Array, n_samples: int, counts: Array) -> None:
    for j in range(len(rows)):
        low = high = both = 0
        for w in range(len(mask)):
            word = rows[j, w]
            low += popcount(word & mask[w])
            high += popcount(word >> BIT & mask[w])
            both += popcount(word & word >> BIT & mask[w])
        counts[j, TWO], counts[j, MISSING] = n_samples - low - high + both, low - both
        counts[j, ONE], counts[j, ZERO] = high - both, both


@kernel
def missing_bits(word: np.uint64) -> np.uint64:
    return word & ~(word >> BIT) & LOW_BITS


def count_missing_by_sample(packed: Array, n_samples: int, groups: Array, n_groups: int) -> Array:
    counts = np.zeros((n_groups, packed.shape[1] * 4), np.int32)
    _count_missing(words(packed), groups, counts)
    return counts[:, :n_samples]


@kernel
def _count_missing(rows: Array, groups: Array, counts: Array) -> None:
    for j in range(len(rows)):
        own = counts[groups[j]]
        for w in range(rows.shape[1]):
            bits = missing_bits(rows[j, w])
            while bits:
                own[32 * w + (lowest_bit(bits) >> 1)] += 1
                bits &= bits - BIT


@kernel
def swap_alleles(rows: Array, which: Array) -> None:
    for j in range(len(rows)):
        if which[j]:
            for w in range(rows.shape[1]):
                homozygous = ~(rows[j, w] ^ rows[j, w] >> BIT) & LOW_BITS
                rows[j, w] ^= homozygous | homozygous << BIT


def drop_heterozygotes(packed: Array, variants: Array, haploid: Array) -> None:
    """Make the haploid samples' heterozygous calls missing, in the given rows."""
    rows = words(packed)[variants]
    impossible = rows >> BIT & ~rows & sample_bits(haploid)
    words(packed)[variants] = rows ^ (impossible | impossible << BIT)


def hide_samples(packed: Array, hidden: Array) -> Array:
    """A copy in which the hidden samples are missing."""
    bits = sample_bits(hidden)
    return (words(packed) & ~(bits << BIT) | bits).view(np.uint8)


class SampleSubset:
    """Removes samples from packed rows, by sliding each word's kept calls down in five steps."""

    def __init__(self, mask: Array) -> None:
        self.n_samples = int(mask.sum())
        kept = np.pad(mask, (0, padded_size(len(mask)) - len(mask))).reshape(-1, 32)
        word, place = np.nonzero(kept)
        distance = np.cumsum(~kept, axis=1)[word, place]
        self._masks = np.zeros((6, len(kept)), np.uint64)
        self._masks[5] = sample_bits(mask) * np.uint64(3)
        for step in range(5):
            moving = distance >> step & 1 == 1
            np.bitwise_or.at(
                self._masks[step], word[moving], np.uint64(3) << (2 * place[moving]).astype(np.uint64)
            )
            place = place - (moving << step)
        self._offsets = 2 * np.r_[0, np.cumsum(kept.sum(axis=1))]
        self._padding = words(pack(np.zeros(self.n_samples, np.uint8)))

    def __call__(self, packed: Array) -> Array:
        out = np.empty((len(packed), len(self._padding)), np.uint64)
        _compress(words(packed), self._masks, self._offsets, self._padding, out)
        return out.view(np.uint8)


@kernel
def _compress(rows: Array, masks: Array, offsets: Array, padding: Array, out: Array) -> None:
    slid = np.empty(rows.shape[1], np.uint64)
    joined = np.empty(out.shape[1] + 2, np.uint64)
    for j in range(len(rows)):
        for w in range(len(slid)):
            word = rows[j, w] & masks[5, w]
            for step in range(5):
                moving = word & masks[step, w]
                word = word ^ moving | moving >> np.uint64(2 << step)
            slid[w] = word
        joined[:] = 0
        pending = np.uint64(0)
        for w in range(len(slid)):
            shift, at = np.uint64(offsets[w] & 63), offsets[w] >> 6
            joined[at] = pending = pending | slid[w] << shift
            if offsets[w + 1] >> 6 != at:
                joined[at + 1] = pending = slid[w] >> BIT >> (np.uint64(63) - shift)
        for w in range(len(padding)):
            out[j, w] = joined[w] | padding[w]
