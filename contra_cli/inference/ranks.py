"""Normal scores, on which outliers cannot mask a signal."""

from scipy import special

from contra_cli.arrays import Array, mid_quantiles


def normal_scores(values: Array) -> Array:
    return special.ndtri(mid_quantiles(values))
