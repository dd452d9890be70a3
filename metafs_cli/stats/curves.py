"""The mean course of an optimizer's searches on one dataset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.records import Trial


class MeanCurves(NamedTuple):
    spent: Ints
    """Evaluations or iterations, from the first that every run has reached."""
    fitness: Floats
    exploration: Floats | None
    """Diversity as a share of the run's peak; None if no run had any."""


def mean_curves(trials: Sequence[Trial], *, by_evaluations: bool) -> MeanCurves:
    """Between its iterations, and after its last, a run stays where it is."""
    curves = [trial.curves for trial in trials]
    axes = [
        np.array(curve.evaluations) if by_evaluations else np.arange(len(curve.fitness))
        for curve in curves
    ]
    longest = max(axes, key=lambda axis: (axis[-1], len(axis)))
    start = max(axis[0] for axis in axes)
    spent = np.append(start, longest[longest > start])
    fitness, exploration = [], []
    for curve, axis in zip(curves, axes, strict=True):
        reached = axis.searchsorted(spent, "right") - 1
        fitness.append(np.array(curve.fitness)[reached])
        if peak := max(curve.diversity):
            exploration.append(np.array(curve.diversity)[reached] / peak)
    return MeanCurves(spent, np.mean(fitness, 0), np.mean(exploration, 0) if exploration else None)
