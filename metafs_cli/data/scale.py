"""Recognising what kind of values a file holds. The outcome is not used."""

from typing import Literal

import numpy as np

from metafs_cli.core.arrays import Floats

Scale = Literal["counts", "intensities", "other"]
"""`other` covers log values, genotypes, proportions and small tables."""

FEWEST_GENES = 50  # In a smaller table, a sample's total is no measure of its depth.
LARGEST_LOG = 32
USUAL_CT = (15, 45)  # The bounds of a file's median.
_CT_LIMITS = (3, 50)
_MOST_TARGETS = 1000
_CELLS = 200_000
_ROUNDED_TO_ZERO = 1e-3  # A smaller share of zeros can be weak intensities that were rounded.


def some_genes(values: Floats, most: int) -> Floats:
    """Return an evenly spaced subset of at most `most` genes."""
    return values[:: max(1, -(-len(values) // max(most, 1)))]


def scale_of(values: Floats) -> Scale:
    """Return the kind of these values, which have genes in rows."""
    some = some_genes(values, max(_CELLS // values.shape[1], 200))
    if len(values) < FEWEST_GENES or not (some >= LARGEST_LOG).any():
        return "other"
    cells = some[~np.isnan(some)]
    positive = cells[cells > 0]
    low, middle, high = np.quantile(positive, [0.1, 0.5, 0.99])
    is_skewed = high > 6 * middle
    lowest = cells.min()
    # An instrument has a floor, or a ceiling such as 65,535, or gives no value for a weak signal.
    # Sequencing gives a zero instead.
    is_clipped = np.mean(cells == lowest) > 0.05 or cells.max() == 2**16 - 1
    has_limits = lowest > 1 and (is_clipped or len(cells) < 0.99 * some.size)
    if lowest >= 0 and not has_limits and not (values < 0).any():
        whole = np.mean(positive == np.floor(positive))
        if whole == 1 and cells.std() > 0.1 * cells.mean() and not _is_too_steady(some):
            return "counts"
        # Estimated counts have fractions. Unlike intensities they keep whole numbers or zeros,
        # and unlike proportions their totals differ.
        has_zeros = np.mean(cells == 0) > _ROUNDED_TO_ZERO
        if is_skewed and high > 100 and (whole > 0.2 or (has_zeros and _totals_differ(values))):
            return "counts"
    is_linear = is_skewed and high > 100 and low > 1e-3 and np.mean(cells < 0) < 0.4
    return "intensities" if is_linear else "other"


def is_unlogged(values: Floats) -> bool:
    """Tell whether the values are too large to be logarithms or Ct values, however few they are."""
    return bool(np.mean(some_genes(values, _MOST_TARGETS) > _CT_LIMITS[1]) > 0.01)


def looks_like_ct(values: Floats) -> bool:
    """Tell whether the values could be Ct values. So could the log intensities of proteins."""
    some = values[:, :: -(-values.size // _CELLS)]
    if len(values) > _MOST_TARGETS or not len(cells := some[~np.isnan(some)]):
        return False
    is_within = _CT_LIMITS[0] < cells.min() and cells.max() <= _CT_LIMITS[1]
    return bool(is_within and USUAL_CT[0] < np.median(cells) < USUAL_CT[1])


def _is_too_steady(values: Floats) -> bool:
    """A count's variance is at least its mean. Ct values and other rounded logarithms vary less."""
    genes = values[(np.nansum(values, axis=1) > 0) & ((~np.isnan(values)).sum(axis=1) >= 5)]
    if not len(genes):
        return False
    return bool(np.median(np.nanvar(genes, axis=1, ddof=1) / np.nanmean(genes, axis=1)) < 0.7)


def _totals_differ(values: Floats) -> bool:
    totals = np.nansum(values, axis=0)
    return bool(totals.max() > 1.2 * totals.min())
