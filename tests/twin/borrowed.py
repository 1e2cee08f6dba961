"""All that the twin takes from the product: its splits and its random draws."""

import numpy as np

from contra_cli.arrays import random_stream
from contra_cli.gwas.splits import held_out_samples


def held_out(trait, families, train_fraction, seed, split):
    return held_out_samples(trait, families, train_fraction, seed, split)


def random_pairs(n_samples):
    """Two rows of samples, whose columns measure the noise of a kinship estimate."""
    return random_stream(0, "kinship").integers(n_samples, size=(2, 1000))


def rounding_uniforms(n_samples, seed, split):
    return random_stream(seed, "rounding", split).random(n_samples, np.float32)


def redrawing_uniforms(n_samples, seed, first_split, variant):
    """One set serves all the splits that test the variant, in cohorts of up to 4,000."""
    return random_stream(seed, "test", first_split, variant).random(n_samples, np.float32)
