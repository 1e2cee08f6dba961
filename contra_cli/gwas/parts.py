"""A task's share of a stage. Shares never depend on threads or memory, so results do not either."""

from typing import NamedTuple


class Part(NamedTuple):
    number: int
    total: int

    def of(self, size: int) -> slice:
        return slice(size * self.number // self.total, size * (self.number + 1) // self.total)
