"""Mean ranks and Friedman's test, over one dataset's runs or over datasets."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.core.text import count
from metafs_cli.stats import significance
from metafs_cli.stats.measures import Measure
from metafs_cli.stats.scores import Scores


@dataclass(frozen=True)
class Ranking:
    """Where the test does not apply, its numbers are None and `remark` says why."""

    scope: Literal["runs", "datasets"]
    subject: str
    """The dataset or, over datasets, the metric that they share."""
    measure: str
    n: int
    """Complete blocks: runs or datasets."""
    incomplete: int
    """Blocks left out because an optimizer lacks a value there."""
    mean_ranks: dict[str, float]
    """Of the optimizers that have results; 1 is best."""
    statistic: float | None = None
    p: float | None = None
    p_iman_davenport: float | None = None
    critical_difference: float | None = None
    remark: str | None = None


def rank_runs(
    scores: Scores, dataset: str, measure: Measure, alpha: float, *, independent: bool
) -> Ranking:
    grid = scores.grids[measure.name][dataset]
    present = np.flatnonzero(~np.isnan(grid).all(1))
    labels = [scores.optimizers[place] for place in present]
    missing = np.isnan(grid[present])
    blocks = grid[present][:, ~missing.any(0)].T
    incomplete = int((missing.any(0) & ~missing.all(0)).sum())
    ranking = Ranking("runs", dataset, measure.name, len(blocks), incomplete, {})
    return _rank(ranking, labels, measure.sign * blocks, alpha, independent)


def rank_datasets(scores: Scores, metric: str, measure: Measure, alpha: float) -> Ranking:
    labels, datasets = scores.complete_blocks(measure.name, metric)
    means = [[scores.mean(measure.name, name, label) for label in labels] for name in datasets]
    incomplete = len(scores.families[metric]) - len(datasets)
    ranking = Ranking("datasets", metric, measure.name, len(datasets), incomplete, {})
    return _rank(ranking, labels, measure.sign * np.array(means), alpha, independent=True)


def _rank(
    ranking: Ranking, labels: list[str], merit: Floats, alpha: float, independent: bool
) -> Ranking:
    block, n, k = ranking.scope.removesuffix("s"), ranking.n, len(labels)
    if not n:
        return replace(ranking, remark=f"No {block} has every optimizer yet, so none is ranked.")
    rounded = merit.round(significance.DECIMALS)
    ranks = np.array([significance.average_ranks(-row) for row in rounded])
    ranking = replace(ranking, mean_ranks=dict(zip(labels, ranks.mean(0).tolist(), strict=True)))
    if k < 3:
        return replace(ranking, remark=f"Friedman's test needs three optimizers, not {k}.")
    if n < 2:
        return replace(ranking, remark=f"Friedman's test needs more than one {block}.")
    if not independent:
        return replace(ranking, remark="Held-out runs share patients, so they get ranks but no p.")
    if (test := significance.friedman(ranks)) is None:
        return replace(ranking, remark=f"All optimizers tie in every {block}: nothing to test.")
    critical = significance.critical_difference(n, k, alpha)
    remark = None
    if significance.least_friedman_p(n, k) >= alpha:
        remark = f"With {count(n, block)}, Friedman's test cannot reach alpha = {alpha:g}."
    elif critical >= k - 1:
        remark = f"With {count(n, block)}, no two mean ranks can be a critical difference apart."
    return replace(ranking, **test._asdict(), critical_difference=critical, remark=remark)
