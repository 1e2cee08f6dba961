"""Typed records, to arrays and back."""

import gc
import weakref
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.pipeline.encoding import Outcome, decode, encode


@dataclass
class Record:
    name: str
    values: Array
    absent: Array | None = None


def test_a_round_trip_keeps_the_values_and_holds_on_to_none():
    """The command collects cycles seldom, so one here would keep every task's result in memory."""
    values = np.arange(3)
    alive = weakref.ref(values)
    gc.disable()
    try:
        (restored,) = decode(encode(Outcome([Record("a", values)])), list[Record]).value
        assert (restored.name, restored.values.tolist(), restored.absent) == ("a", [0, 1, 2], None)
        del values, restored
        assert alive() is None
    finally:
        gc.enable()
