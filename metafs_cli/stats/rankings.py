"""Mean ranks and Friedman's test, over one dataset's runs or over datasets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.stats.comparisons import Verdict
from metafs_cli.stats.measures import DECIMALS
from metafs_cli.stats.significance import (
    Friedman,
    critical_difference,
    friedman,
    holm,
    rank_difference,
    ranks_of,
)

Scope = Literal["runs", "datasets"]


@dataclass(frozen=True)
class Ranking:
    scope: Scope
    subject: str
    """The dataset or, in a ranking over datasets, the metric that they share."""
    n: int
    """The number of complete blocks, which are runs or datasets."""
    incomplete: int
    """The number of blocks that are excluded because an optimizer has no value there."""
    independent: bool
    mean_ranks: dict[str, float]
    """The mean rank of each optimizer that has results. 1 is best."""
    test: Friedman | None
    """Friedman's test needs three optimizers, and two independent blocks that are not all ties."""
    critical_difference: float | None


def rank(
    scope: Scope, subject: str, merits: Mapping[str, Floats], alpha: float, independent: bool = True
) -> Ranking:
    """Rank the optimizers. Each has a merit or NaN for each block, and higher merits are better."""
    present = {label: row for label, row in merits.items() if not np.isnan(row).all()}
    grid = np.array(list(present.values()))
    missing = np.isnan(grid)
    ranks = ranks_of(-grid.T[~missing.any(0)].round(DECIMALS))
    n, k = ranks.shape
    means = dict(zip(present, ranks.mean(0).tolist(), strict=True)) if n else {}
    test = friedman(ranks) if independent and k > 2 and n > 1 else None
    incomplete = int((missing.any(0) & ~missing.all(0)).sum())
    critical = critical_difference(n, k, alpha) if test else None
    return Ranking(scope, subject, n, incomplete, independent, means, test, critical)


class PostHoc(NamedTuple):
    optimizer: str
    z: float
    """It is positive if the control has the better mean rank."""
    p: float
    p_holm: float | None
    verdict: Verdict


def against_control(ranking: Ranking, control: str, alpha: float) -> list[PostHoc]:
    """Test each mean rank against the control's. A verdict also needs Friedman's p below alpha."""
    ranks = ranking.mean_ranks
    if ranking.test is None or control not in ranks:
        return []
    tests = {
        label: rank_difference(own - ranks[control], ranking.n, len(ranks))
        for label, own in ranks.items()
        if label != control
    }
    found = []
    adjusted = holm([p for _, p in tests.values()])
    for (label, (z, p)), p_holm in zip(tests.items(), adjusted, strict=True):
        verdict: Verdict = "inconclusive"
        if p_holm is not None and max(p_holm, ranking.test.p) < alpha:
            verdict = "better" if z > 0 else "worse"
        found.append(PostHoc(label, z, p, p_holm, verdict))
    return found
