"""What is predicted: a class, or a time to an event."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask

Task = Literal["classification", "survival"]


@dataclass(frozen=True)
class Classes:
    """Class labels, numbered by first appearance in the file."""

    task: ClassVar[Task] = "classification"
    codes: Ints
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.codes[rows], self.names)

    @property
    def strata(self) -> Ints:
        return self.codes


@dataclass(frozen=True)
class Survival:
    """Follow-up times, and whether each ended in the event or was censored."""

    task: ClassVar[Task] = "survival"
    time: Floats
    event: Mask

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.time[rows], self.event[rows])

    @property
    def strata(self) -> Ints:
        return self.event.astype(np.int64)


Outcome = Classes | Survival
