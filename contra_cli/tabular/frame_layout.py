"""Between a user's DataFrame and the numbers that the test works on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array


@dataclass(frozen=True)
class FrameLayout:
    columns: pd.Index
    labels: dict[int, pd.Index]  # of the text and categorical columns by position, with their dtypes

    @classmethod
    def of(cls, frame: pd.DataFrame) -> FrameLayout:
        labels = {
            position: pd.Index(column.dropna().drop_duplicates().sort_values())
            for position, (_, column) in enumerate(frame.items())
            if pd.api.types.infer_dtype(column) in ("string", "categorical")
        }
        return cls(frame.columns, labels)

    @property
    def nominal(self) -> Array:
        return np.isin(np.arange(len(self.columns)), list(self.labels))

    def encode(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With codes 0, 1, ... in place of labels, and NaN where one is missing."""
        coded = frame.copy()
        for position, labels in self.labels.items():
            codes = labels.get_indexer(frame.iloc[:, position])
            coded.isetitem(position, np.where(codes < 0, np.nan, codes))
        return coded

    def decode(self, values: Array) -> pd.DataFrame:
        frame = pd.DataFrame(values, columns=self.columns)
        for position, labels in self.labels.items():
            frame.isetitem(position, labels.take(values[:, position].astype(np.int64)))
        return frame
