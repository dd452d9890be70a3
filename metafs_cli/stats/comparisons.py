"""The control against each other optimizer, paired by run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.stats.measures import Measure
from metafs_cli.stats.scores import Scores
from metafs_cli.stats.significance import DECIMALS, holm, signed_rank

Verdict = Literal["better", "worse", "inconclusive", "identical"]

Correction = Callable[[str, list[int]], float | None]
"""The corrected p of the control against an optimizer, on the given runs."""


@dataclass(frozen=True)
class Comparison:
    """The numbers are None where the two have no run in common."""

    dataset: str
    measure: str
    control: str
    optimizer: str
    n: int
    unpaired: int
    """Runs that only one of the two has a value for."""
    statistic: float | None = None
    p: float | None = None
    p_holm: float | None = None
    p_corrected: float | None = None
    p_decisive: float | None = None
    """What the verdict rests on: `p_holm` or, if that is larger, `p_corrected`."""
    effect: float | None = None
    """Positive where the control is better."""
    difference: float | None = None
    """The mean by which the control is better."""
    verdict: Verdict = "inconclusive"
    """Said of the control."""


def compare(
    scores: Scores,
    dataset: str,
    measure: Measure,
    control: str,
    alpha: float,
    correction: Correction | None,
) -> dict[str, Comparison]:
    """One family of tests, by the other optimizer's label."""
    rows = dict(zip(scores.optimizers, scores.grids[measure.name][dataset], strict=True))
    own = rows.pop(control)
    tests: list[Comparison] = []
    corrected: list[float | None] = []
    for optimizer, other in rows.items():
        paired = ~np.isnan(own) & ~np.isnan(other)
        unpaired = int((np.isnan(own) != np.isnan(other)).sum())
        test = Comparison(dataset, measure.name, control, optimizer, int(paired.sum()), unpaired)
        runs = [scores.runs[dataset][place] for place in np.flatnonzero(paired)]
        tests.append(_test(test, measure.sign * (own - other)[paired]) if runs else test)
        corrected.append(correction(optimizer, runs) if correction and runs else None)
    adjusted = zip(tests, holm([test.p for test in tests]), holm(corrected), strict=True)
    return {
        test.optimizer: _decide(
            replace(test, p_holm=p_holm, p_corrected=p_corrected), alpha, correction is not None
        )
        for test, p_holm, p_corrected in adjusted
    }


def _test(test: Comparison, advantage: Floats) -> Comparison:
    statistic, p, effect = signed_rank(advantage)
    return replace(
        test,
        statistic=statistic,
        p=p,
        effect=effect,
        difference=float(advantage.mean()),
        verdict="inconclusive" if advantage.round(DECIMALS).any() else "identical",
    )


def _decide(test: Comparison, alpha: float, needs_correction: bool) -> Comparison:
    if test.p_holm is None or test.effect is None or test.difference is None:
        return test
    p, agreed = test.p_holm, True
    if needs_correction:
        p = 1.0 if test.p_corrected is None else max(p, test.p_corrected)
        agreed = test.effect * test.difference > 0  # One test is of ranks, the other of means.
    if p < alpha and agreed:
        return replace(test, p_decisive=p, verdict="better" if test.effect > 0 else "worse")
    return replace(test, p_decisive=p)


def runs_needed(comparisons: int, alpha: float) -> int:
    """The fewest runs with which one of so many comparisons is sure to be able to reach alpha."""
    runs = 1
    while comparisons * 2.0 ** (1 - runs) >= alpha:
        runs += 1
    return runs
