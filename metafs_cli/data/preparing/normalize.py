"""Normalising each sample on its own, before imputation and scaling."""

from typing import Literal

import numpy as np
from msgspec import Struct, structs

from metafs_cli.core.arrays import Floats, Ints, Mask, rows_of
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError, spell
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.preparing.align import moments
from metafs_cli.data.scale import (
    FEWEST_GENES,
    LARGEST_LOG,
    Scale,
    is_unlogged,
    looks_like_ct,
    some_genes,
)

Transform = Literal["counts", "log", "rank", "none"]
Normalize = Literal["auto", "auto_log", "counts", "log", "rank", "none"]
"""`auto_log` is `auto`, but it also logs skewed intensities."""

_FEWEST_WITH_READS = 3
_COHORT = 10  # This many samples are enough to recognise counts, whatever their magnitude.
NO_OFFSET = 1e-9  # It only keeps the logarithm of zero finite.


class Normalization(Struct, frozen=True):
    """A normalisation fitted on the search rows. It holds no sample's values."""

    method: Transform = "none"
    offset: float = 0.0
    """What is added before taking logarithms, in counts per million or the values' own unit. In
    an assay, the unit is the geometric mean of the sample's reference genes."""
    scale: Scale = "other"
    """The kind of values in the training file."""
    usual_sizes: tuple[float, float] | None = None
    """Bounds on a sample's mean absolute value, within which it is taken for the same kind of
    data. None where every file gets the same method."""
    references: tuple[str, ...] = ()
    """An assay's reference genes. They take the place of the library size."""
    reference_means: tuple[float, ...] = ()
    """Their mean log values, by which the others can stand in for one that a sample lacks."""
    is_ct: bool | None = None
    """Whether the raw values are Ct values. None if they could be, but nothing says so."""
    is_negated: bool = False
    """Whether the raw values run in the opposite direction to the model's."""

    def apply(self, data: Measurements, genes: Ints | slice, rows: Ints) -> Floats:
        """Return the normalised values as a new array, with genes in rows."""
        source = data.normal_scores if self.method == "rank" else data.values
        taken = source[genes] if isinstance(genes, slice) else rows_of(source, genes)
        values = taken.take(rows, axis=1)
        if self.references and self.takes_logs:
            values /= np.exp2(self._levels(data, rows))
        elif self.references:
            values -= self._levels(data, rows)
        elif self.method == "counts":
            values *= 1e6 / np.maximum(data.totals[rows], 1)
        if self.takes_logs:
            np.log2(np.maximum(values, 0, out=values) + self.offset, out=values)
        return np.negative(values, out=values) if self.is_negated else values

    @property
    def takes_logs(self) -> bool:
        return self.method in ("counts", "log")

    @property
    def needs_all_genes(self) -> bool:
        """Library sizes and ranks within some of the genes are not those within all of them."""
        return self.method in ("counts", "rank") and not self.references

    def logs(self, values: Floats) -> Floats:
        """Return raw values on the log scale, without an offset. A zero is then missing."""
        return np.log2(np.where(values > 0, values, np.nan)) if self.takes_logs else values

    def reference_rows(self, data: Measurements) -> list[int]:
        return [data.genes.index(name) for name in self.references]

    def reference_logs(self, data: Measurements) -> Floats:
        return self.logs(data.values[self.reference_rows(data)])

    def _levels(self, data: Measurements, rows: Ints) -> Floats:
        """Return each sample's mean log value of the reference genes. It is missing without any."""
        means = np.array(self.reference_means)
        gaps = self.reference_logs(data)[:, rows] - means[:, None]
        known = (~np.isnan(gaps)).sum(axis=0)
        # A running sum rounds alike whichever other samples there are.
        total = np.nancumsum(gaps, axis=0)[-1]
        return np.asarray(total / np.where(known, known, np.nan) + means.mean())

    def with_reference_means(self, data: Measurements, rows: Ints) -> "Normalization":
        """Return the normalisation with the means of the reference genes in these samples."""
        logs = self.reference_logs(data)[:, rows]
        # A gene's gaps are in the samples of low input, which would bias it against the others.
        is_complete = ~np.isnan(logs).any(axis=0)
        means = moments(logs[:, is_complete] if is_complete.any() else logs)[0]
        return structs.replace(self, reference_means=tuple(means.round(2).tolist()))

    def fitted_to_references(self, data: Measurements, rows: Ints) -> "Normalization":
        """Return the normalisation with its references' means, and its offset in their unit."""
        own = self.with_reference_means(data, rows)
        if not self.takes_logs:
            return own
        levels = np.exp2(own._levels(data, rows))
        if self.method == "counts":  # One read in a sample of low input.
            return structs.replace(own, offset=_rounded(1 / np.nanquantile(levels, 0.1)))
        return structs.replace(own, offset=_rounded(self.offset / np.nanmedian(levels)))

    def of_expression(self) -> "Normalization":
        """Return the same normalisation, for raw values that are known to be no Ct values."""
        return structs.replace(self, is_ct=False)

    def measurable(self, data: Measurements, genes: slice, rows: Ints) -> Mask | bool:
        """Return whether each gene has reads in enough of these rows. Only counts can fail."""
        if self.method != "counts":
            return True
        with_reads = (data.values[genes].take(rows, axis=1) >= 1).sum(axis=1)
        return np.asarray(with_reads >= min(_FEWEST_WITH_READS, len(rows)))

    def for_file(self, data: Measurements) -> "Normalization":
        """Return this normalisation, or a new one if the file holds another kind of values."""
        is_turned = None not in (self.is_ct, data.is_ct) and self.is_ct != data.is_ct
        if self.references:
            own = self._for_assay(data)
        elif is_turned and data.is_ct:
            own = Normalization()
        else:
            own = self._for_kind(data)
            if is_turned and not own.takes_logs and is_unlogged(data.all_values()):
                own = Normalization("log", 1.0)
        return structs.replace(
            own,
            is_ct=data.is_ct if is_turned else self.is_ct,
            is_negated=self.is_negated != is_turned,
        )

    def _for_assay(self, data: Measurements) -> "Normalization":
        """A panel shows only whether its values are logarithms."""
        values = data.all_values()
        are_large = is_unlogged(values) or data.declared_scale in ("counts", "intensities")
        is_whole = not (values % 1 > 0).any()
        level = np.array([max(self.reference_means)])
        were_large = is_unlogged(np.exp2(level) if self.takes_logs else level)
        if self.takes_logs and (data.is_ct or (were_large and not are_large and not is_whole)):
            return structs.replace(self, method="none", offset=0.0)
        if self.takes_logs or were_large or data.is_ct or not are_large:
            return self
        if not is_whole or data.n_samples < _COHORT:
            return structs.replace(self, method="log", offset=NO_OFFSET)
        counts = structs.replace(self, method="counts")
        return counts.fitted_to_references(data, np.arange(data.n_samples))

    def _for_kind(self, data: Measurements) -> "Normalization":
        """One sample says little about its kind, so values of the usual size keep this method."""
        if self.usual_sizes is None:
            return self
        low, high = self.usual_sizes
        is_usual = low <= np.median(data.sizes) <= high
        is_new_counts = data.scale == "counts" and data.n_samples >= _COHORT
        if data.scale == self.scale or (is_usual and not is_new_counts):
            return self
        # A file of a few chosen genes shows only whether its values are logarithms.
        if len(data.all_values()) < FEWEST_GENES and (data.all_values() >= LARGEST_LOG).any():
            return self
        other = fit_normalization("auto_log", data, np.arange(data.n_samples))
        return self if other.method == self.method else other


def chosen_method(choice: Normalize, data: Measurements) -> Transform:
    if data.is_standardised:
        return "none"
    if choice == "auto" or choice == "auto_log":
        if data.scale_doubt:
            raise InputError(f"{data.name}: {data.scale_doubt}")
        is_logged = data.scale == "intensities" and (choice == "auto_log" or data.declared_scale)
        if _is_assay(data):  # Only logarithms can be taken relative to reference genes.
            is_logged = not data.is_ct and is_unlogged(data.all_values())
        return "counts" if data.scale == "counts" else "log" if is_logged else "none"
    if choice == "counts" and (data.all_values() < 0).any():
        raise InputError(
            f"{data.name} has negative values, so they are not counts. "
            f"Remove {spell('normalize', 'counts')}."
        )
    return choice


def fit_normalization(
    choice: Normalize, data: Measurements, rows: Ints, depths: Floats | None = None
) -> Normalization:
    """Fit on these rows. `depths` are the library sizes after thinning, if there was any."""
    method = chosen_method(choice, data)
    may_be_ct = method == "none" and looks_like_ct(data.all_values())
    is_ct = None if data.is_ct is None and may_be_ct else bool(data.is_ct)
    if choice in ("none", "rank"):
        return Normalization(method, is_ct=is_ct)
    sizes = data.sizes[rows]
    usual = _rounded(sizes.min() / 3), _rounded(sizes.max() * 3)
    offset = fit_offset(method, data, rows, depths)
    return Normalization(method, offset, data.scale, usual, is_ct=is_ct)


def fit_offset(
    method: Transform, data: Measurements, rows: Ints, depths: Floats | None = None
) -> float:
    if method == "counts":
        # The offset is one read in a shallow library, which cannot show smaller differences.
        depths = data.totals if depths is None else depths
        return _rounded(1e6 / max(float(np.quantile(depths[rows], 0.1)), 1))
    if method == "log":
        values = some_genes(data.values, max(200, 10**6 // len(rows)))[:, rows]
        return _rounded(np.quantile(values[values > 0], 0.1)) if (values > 0).any() else 1.0
    return 0.0


def guessed_normalization(choice: Normalize, data: Measurements) -> list[Decision]:
    """Return the decision to normalise, if metafs made it and not the user."""
    method = chosen_method(choice, data)
    if method == choice or method == "none":
        return []
    done = {
        "counts": "look like sequencing counts, so they are normalised to log counts per million",
        "log": "look like skewed intensities, so they are normalised by taking logarithms",
    }
    if data.declared_scale:
        done = {
            "counts": "are counts, so they are normalised to log counts per million",
            "log": "are intensities, so they are normalised by taking logarithms",
        }
    if _is_assay(data):
        done[method] = "seem to be unlogged, so their logarithms are taken"
    text = f"The values {done[method]}. {spell('normalize', 'none')} keeps them as they are."
    return [Decision(Code.NORMALIZED, text, "normalize")]


def _is_assay(data: Measurements) -> bool:
    return isinstance(data, Dataset) and bool(data.reference_genes)


def _rounded(number: float) -> float:
    """Round to two digits, so that a saved signature reveals no sample's value."""
    return float(f"{number:.2g}")
