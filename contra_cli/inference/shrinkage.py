"""The step of every L1 fit."""

from contra_cli.jit import kernel


@kernel
def soft_threshold(value: float, penalty: float) -> float:
    return value - min(max(value, -penalty), penalty)
