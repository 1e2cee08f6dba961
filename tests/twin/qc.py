"""Quality control, and the coding of calls."""

import numpy as np

MIND = 0.1
GENO = 0.1
MAF = 0.01


def passing_samples(calls):
    return np.isnan(calls).mean(axis=0) <= MIND


def minor_frequency(calls):
    frequency = np.nanmean(calls, axis=1) / 2
    return np.minimum(frequency, 1 - frequency)


def is_constant(calls):
    return np.nanmin(calls, axis=1) == np.nanmax(calls, axis=1)


def variant_status(calls, founders):
    """Why each variant fails, or "" if it passes."""
    reasons = {
        "geno": np.isnan(calls).mean(axis=1) > GENO,
        "monomorphic": is_constant(calls),
        "maf": minor_frequency(calls[:, founders]) < MAF,
    }
    return np.select(list(reasons.values()), list(reasons), "").astype(object)


def count_minor_allele(calls):
    """At a frequency of exactly a half, the first homozygote has the major allele."""
    counted = calls.copy()
    for row in counted:
        homozygotes = row[(row == 0) | (row == 2)]
        if homozygotes.mean() > 1 or (homozygotes.mean() == 1 and homozygotes[0] == 2):
            row[:] = 2 - row
    return counted


def centred(calls):
    """Dosages less their mean, which a missing call takes."""
    return np.nan_to_num(calls - np.nanmean(calls, axis=-1, keepdims=True))
