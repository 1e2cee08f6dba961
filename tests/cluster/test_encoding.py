"""Typed records, to arrays and back."""

import ast
import gc
import weakref
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.pipeline.encoding import Outcome, decode, encode
from contra_cli.pipeline.store import RunDirectory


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


def test_stored_arrays_come_back_as_numpy_reads_them(tmp_path):
    table = np.arange(12.0).reshape(3, 4)
    arrays = {"c": table, "f": table.T, "none": table[:0], "mask": table > 3, "record": np.array("é\n")}
    store = RunDirectory(tmp_path)
    store.save("key", 0, arrays)
    loaded = store.load("key", 0)
    with np.load(tmp_path / "key" / "0.npz") as expected:
        for name in arrays:
            assert np.array_equal(loaded[name], expected[name])
            assert (loaded[name].dtype, loaded[name].flags.fnc) == (expected[name].dtype, name == "f")
            assert loaded[name].flags.writeable


def test_results_load_while_other_code_is_parsed(tmp_path):
    """The collector stands in for another thread. `numpy.load` parses each header with `ast`."""
    store = RunDirectory(tmp_path)
    store.save("key", 0, encode(Outcome(Record("a", np.arange(3)))))
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: ast.parse("0"))
    gc.set_threshold(1, 10**6, 10**6)
    try:
        loaded = store.load("key", 0)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert loaded["value.values"].tolist() == [0, 1, 2]
