"""Checking that a sample's total is its sequencing depth, before counts are divided by it."""

import re

import numpy as np

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.core.errors import spell
from metafs_cli.core.text import count
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.preparing.confounding import depth_follows
from metafs_cli.data.scale import LARGEST_LOG, scale_of, some_genes
from metafs_cli.data.tables.table import listed

_TOTAL_NAME = re.compile("read|count|total|depth|size|sum|librar|map|align|seq|umi|frag", re.I)
_MOST_TOTALS = 5
_FEWEST_OTHERS = 15
_SAMPLES = 64  # So many samples show what a column holds.
_BACKGROUND = 10  # Counts come down to a few reads, and intensities only to their background.


def stray_totals(values: Floats, names: list[str]) -> list[int]:
    """Return the rows of a table of counts that are surely a total, such as the raw reads.

    Such a row exceeds all the genes together. One abundant gene can do that too, so the row must
    also be named like a total, equal the genes' sum, or be ten times as large.
    """
    return [
        row
        for row, ratio in _dominant(values).items()
        if _TOTAL_NAME.search(names[row]) or not 1.02 < ratio < 10
    ]


def doubt_about_counts(dataset: Dataset) -> str | None:
    """Return a question for the user, if it is neither safe to normalise as counts nor not to."""
    values, genes = dataset.all_values(), np.array(dataset.genes, object)
    as_counts = spell("normalize", "counts")
    if len(others := genes[_beside_counts(values)] if dataset.has_genes else genes[:0]):
        return (
            f"it holds counts, and also {count(len(others), 'column')} of small fractions "
            f"({listed(others, 3)}). Dividing those by the library size would distort them. To use "
            f"all values as they are, set {spell('normalize', 'none')}. To use the counts alone, "
            f"exclude the other columns with {spell('ignore')}. If they are estimated counts, set "
            f"{as_counts}."
        )
    if dataset.scale != "counts":
        return None
    if names := [*genes[[*_dominant(values)]]]:
        return (
            f"{listed(names)} exceeds all other counts together in every sample. If it is a total, "
            f"set {spell('ignore', names)}. If it is an abundant gene, set {as_counts}."
        )
    has_background = np.nanquantile(some_genes(values, 500), 0.001) > _BACKGROUND
    if has_background and depth_follows(dataset, np.arange(dataset.n_samples)):
        return (
            "its values could be counts or intensities, and their sum is associated with the "
            f"outcome. If they are counts, that is an effect of depth: set {as_counts}. If they "
            f"are intensities, it may be the signal: set {spell('normalize', 'log')}."
        )
    return None


def _dominant(values: Floats) -> dict[int, float]:
    """Return the few rows that each exceed the sum of the other counts, with the median ratio."""
    if len(values) < _MOST_TOTALS + _FEWEST_OTHERS or values.shape[1] < 5:
        return {}
    some = some_genes(values.T, _SAMPLES).T
    some = np.where(np.isnan(some), 0, some) if np.isnan(some).any() else some
    largest = np.argsort(-some.sum(axis=1))[:_MOST_TOTALS]
    totals = some.sum(axis=0)
    for size in range(_MOST_TOTALS, 0, -1):
        top = some[largest[:size]]
        ratios = top / np.maximum(totals - top.sum(axis=0), 1)
        if (np.quantile(ratios, 0.05, axis=1) > 0.98).all():
            rest = np.delete(some, largest[:size], axis=0)
            if rest.min() >= 0 and (not (rest % 1).any() or scale_of(rest) == "counts"):
                return dict(zip(largest.tolist(), np.median(ratios, axis=1), strict=False))
    return {}


def _beside_counts(values: Floats) -> Mask:
    """Return the rows of small fractions, such as methylation betas, in a table of counts."""
    some = some_genes(values.T, _SAMPLES).T
    fractions = (some > np.floor(some)).mean(axis=1)
    is_small = (fractions > 0.5) & (np.fmax.reduce(some, axis=1) < LARGEST_LOG)
    # Estimated counts have fractions too, but in their large values as well.
    is_mixed = is_small.sum() > 0.8 * np.count_nonzero(fractions)
    return np.asarray(is_small & (is_mixed and scale_of(values[fractions == 0]) == "counts"))
