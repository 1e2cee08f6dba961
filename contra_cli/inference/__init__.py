"""Statistics, tail probabilities and FDR control. No I/O and no genetics."""
