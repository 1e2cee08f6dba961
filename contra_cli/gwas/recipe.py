"""The settings of training and testing."""

from dataclasses import dataclass

from contra_cli.gwas.parts import Part

_SPLITS_PER_TASK = 5


def is_published_recipe(splits: int | None, *, screen: bool) -> bool:
    """One unscreened split is run as in the paper: a plain L1 model, and conditionals from training."""
    return splits == 1 and not screen


@dataclass(frozen=True)
class Recipe:
    splits: int
    train_fraction: float
    screen: bool  # Test only what the training model keeps.
    seed: int

    @property
    def as_published(self) -> bool:
        return is_published_recipe(self.splits, screen=self.screen)

    def count_batches(self) -> int:
        return -(-self.splits // _SPLITS_PER_TASK)

    def batch(self, part: Part) -> range:
        """The splits that one task trains."""
        return range(self.splits)[part.number * _SPLITS_PER_TASK :][:_SPLITS_PER_TASK]


@dataclass(frozen=True)
class Statistic:
    method: str
    resamples: int | None  # None for the saddlepoint
