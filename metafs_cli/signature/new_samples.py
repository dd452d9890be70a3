"""Checking a new file against a signature's training data, and adapting the signature to it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.core.decisions import Code, Decision, as_notices
from metafs_cli.core.errors import InputError, keys_are_options, spell
from metafs_cli.core.text import count
from metafs_cli.data.load import load_measurements
from metafs_cli.data.long_files import LongFile
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.preparing.align import ALIGNED, SMALLEST_COHORT, Align, moments
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.limits import MAX_SAMPLES, some_rows
from metafs_cli.signature.cohort_scales import for_new_cohort, on_scale_of
from metafs_cli.signature.damage import FailureRule, check_covariates, check_genes, unusable_genes
from metafs_cli.signature.direction import trained_normalization
from metafs_cli.signature.missing_genes import without_genes
from metafs_cli.signature.model import Signature
from metafs_cli.signature.readings import Readings, normalization_decisions, suitable_readings
from metafs_cli.signature.sample_warnings import SampleWarnings

_FEWEST_FOR_DEVIATION = 3
_UNDETECTED = 3.0  # Standard deviations below the mean.
_UNEVEN_UNITS = 0.25  # The median deviation of the genes' log units from their common one.
_PART = 500  # The checks of so many samples fit in the processor's cache.

InParts = Callable[[bool], Iterable[Measurements]]
"""It yields a file in parts. Its argument says whether they need all of the file's genes."""


@dataclass(frozen=True)
class Adapted:
    """A signature that is ready for one file."""

    signature: Signature
    """Its preprocessing has the file's own normalisation and, if need be, its alignment."""
    name: str
    decisions: list[Decision]
    """What was done to the file, from reading it on."""
    file_warnings: list[str]
    sample_warnings: SampleWarnings
    is_training_cohort: bool
    unaligned: Signature
    """The signature on the scale with which the file was compared."""
    readings: Readings
    """Those of the sound samples."""

    @property
    def is_aligned(self) -> bool:
        return any(decision.code == Code.COHORT_ALIGNED for decision in self.decisions)

    @property
    def warnings(self) -> list[str]:
        return self.file_warnings + self.sample_warnings.texts(self.name)

    @property
    def notices(self) -> list[str]:
        return as_notices(self.name, self.decisions) + self.warnings


def adapt(
    signature: Signature,
    data: Measurements,
    align: Align,
    prevalence: float | None = None,
    *,
    like: str | None = None,
    has_outcomes: bool = False,
    may_hold_genes: bool = False,
    parts: InParts | None = None,
) -> Adapted:
    """Adapt the signature to `data`, which has exactly the wanted genes and the optional ones.

    `like` names the training cohort on whose scale the samples were measured.

    `has_outcomes` says that the caller compares the assumed prevalence with the observed one, so
    the values need not be asked about it.

    `may_hold_genes` says that a tool, such as a partial dependence plot, may have set a gene to one
    value on purpose.

    A long file comes in `parts`, and `data` is then a random sample of it. The caller adds each
    part to the result's `sample_warnings`. Very many samples in memory are judged in the same way.
    """
    in_memory = None if parts else data
    if not parts and data.n_samples > MAX_SAMPLES:
        parts, data = partial(_in_parts, data), data.take_samples(some_rows(data.n_samples))
    if like is None:
        signature, align = for_new_cohort(signature, data, align)
    else:
        signature = on_scale_of(signature, like)
    check_covariates(signature, data)
    decisions = [*data.decisions]
    if signature.wanted.allows_missing:
        signature, estimated = _without_unusable_genes(signature, data, align)
        decisions += estimated
    adapted, training = signature.with_prevalence(prevalence), signature.training
    sound, readings, rule = _without_failed_samples(signature, data, align)
    warnings = check_genes(signature, sound, readings, may_hold_genes=may_hold_genes)
    decisions += normalization_decisions(signature, readings)
    preprocessing = replace(signature.preprocessing, normalization=readings.normalization)
    is_on_scale = readings.is_on_scale(training.n_for_scale)
    is_aligned = align == "cohort" or (align == "auto" and not is_on_scale)
    if is_aligned:
        _refuse_too_few(sound, align, readings)
        if prevalence is None and not has_outcomes and _shows_one_class(signature, readings):
            warnings.append(_ask_for_prevalence(signature, data.name, align))
        values = readings.genes if parts is None else _sound_genes(signature, parts, readings, rule)
        preprocessing = preprocessing.aligned(values, *signature.gene_moments(prevalence))
        decisions.append(_alignment(signature, sound, align, prevalence))
    elif not is_on_scale:
        warnings.append(
            f"{data.name} seems to be on another scale than the training data, and was not "
            "aligned, so its predictions may be far off."
        )
    # A model of log values has not learnt where to put a well that was not detected.
    are_gaps_low = readings.normalization.is_negated and bool(
        data.assay and data.assay.is_ct and data.assay.undetected
    )
    if are_gaps_low:
        spread = np.nan_to_num(preprocessing.deviation, posinf=0)
        preprocessing = replace(preprocessing, fill=preprocessing.mean - _UNDETECTED * spread)
    sample_warnings = SampleWarnings(
        signature, readings, rule, is_on_scale and not is_aligned, are_gaps_low
    )
    if in_memory is not None:
        for part in _in_parts(in_memory, readings.normalization.needs_all_genes):
            sample_warnings.add(part)
    return Adapted(
        replace(adapted, preprocessing=preprocessing),
        data.name,
        decisions,
        warnings,
        sample_warnings,
        is_training_cohort=data.n_samples == training.n_samples
        and not training.n_aligned
        and readings.scale.is_centred_on(
            Readings.of(signature, data, readings.normalization).reference
        ),
        unaligned=signature,
        readings=readings,
    )


def read_samples(
    signature: Signature, keys: FileKeys, align: Align
) -> tuple[Measurements, LongFile | None]:
    """Return a file's samples. If it must be read in parts, return some of them and the file."""
    trained, model = trained_normalization(signature), signature.wanted

    def is_plain(data: Measurements) -> bool:
        return suitable_readings(signature, data, align).normalization == trained

    # Unless its normalisation is fitted to the file, a signature has no use for the other genes.
    is_fixed = not (trained.needs_all_genes or model.reference_genes or signature.training.cohorts)
    long = LongFile.find(keys, model, or_wide=is_fixed)
    if long and long.needs_parts:
        return long.sample(), long
    return (long and long.needed_columns(is_plain)) or load_measurements(keys, model), None


def _in_parts(data: Measurements, needs_all_genes: bool) -> Iterator[Measurements]:
    if needs_all_genes or data.n_samples <= _PART:
        yield data  # It keeps its library sizes or ranks, which the scores need again.
        return
    own = replace(data, file_values=None)
    for rows in np.array_split(np.arange(data.n_samples), data.n_samples // _PART):
        yield own.take_samples(rows)


def _without_unusable_genes(
    signature: Signature, data: Measurements, align: Align
) -> tuple[Signature, list[Decision]]:
    # A file with too few of the genes is refused for that, before its values are judged.
    reduced, _ = without_genes(signature, np.isin(signature.genes, data.lacking), data.name)
    sound, readings, _ = _without_failed_samples(reduced, data, align)
    return without_genes(signature, unusable_genes(reduced, sound, readings), data.name)


def _without_failed_samples(
    signature: Signature, data: Measurements, align: Align
) -> tuple[Measurements, Readings, FailureRule]:
    """Return the sound samples. Only they decide how the file is normalised and aligned."""
    readings = suitable_readings(signature, data, align)
    rule = FailureRule.fit(readings)
    failed = rule.failed(readings)
    if not failed.any() or failed.all():
        return data, readings, rule
    sound = data.take_samples(np.flatnonzero(~failed))
    own = suitable_readings(signature, sound, align)
    if (own.normalization, own.is_panel) != (readings.normalization, readings.is_panel):
        rule = FailureRule.fit(Readings.of(signature, data, own.normalization, own.is_panel))
    return sound, own, rule


def _sound_genes(
    signature: Signature, in_parts: InParts, sample: Readings, rule: FailureRule
) -> Floats:
    parts = in_parts(sample.normalization.needs_all_genes)
    each = (Readings.of(signature, part, sample.normalization, sample.is_panel) for part in parts)
    return np.hstack([own.genes.compress(~rule.failed(own), axis=1) for own in each])


def _shows_one_class(signature: Signature, readings: Readings) -> bool:
    """Tell whether the samples clearly spread too little along the score for the training mix.

    That can be seen only if the reference genes show a common unit for all genes.
    """
    profile, share = signature.class_profile, signature.link.positive_share
    units = moments(readings.reference)[1] / readings.scale.deviation
    logs = np.log(units[units > 0])
    if profile is None or share is None or readings.is_panel or signature.absent or not len(logs):
        return False
    if np.median(np.abs(logs - np.median(logs))) > _UNEVEN_UNITS:
        return False
    centred = np.nan_to_num(readings.genes - moments(readings.genes)[0][:, None])
    deviations = signature.preprocessing.deviation[:, None] * np.exp(np.median(logs))
    return profile.shows_one_class(centred / deviations, share, signature.formula.coefficients[0])


def _ask_for_prevalence(signature: Signature, name: str, align: Align) -> str:
    """Refuse an automatic alignment. For one that the user asked for, return a warning."""
    link = signature.link
    message = (
        f"{name} must be aligned with the training data, of which {link.positive_share:.0%} had "
        f"the class '{link.score_names[0]}'. Its samples spread too little along the score for "
        f"such a mix, so most of them seem to have one class. Set {spell('prevalence')} to the "
        f"share of '{link.score_names[0]}' that you expect among them, from 0 to 1."
    )
    if align == "auto":
        raise InputError(message)
    return message


def _refuse_too_few(data: Measurements, align: Align, readings: Readings) -> None:
    samples = count(data.n_samples, "sample")
    if align == "auto" and data.n_samples < SMALLEST_COHORT:
        saving = "`predict --save-aligned FILE`" if keys_are_options() else "`aligned_to`"
        if readings.is_turned or readings.normalization.references:
            raise InputError(
                f"{data.name} seems to be on another scale than the training data. Each primer or "
                f"probe has its own offset, and {samples} cannot show these offsets. Align "
                f"{SMALLEST_COHORT} or more samples of that platform once, and keep the result "
                f"with {saving} for later single samples. If you know that the scale is the same, "
                f"set {spell('align', 'none')}."
            )
        raise InputError(
            f"{data.name} is on another scale than the training data, and {samples} cannot be "
            f"standardised as a cohort. Put {SMALLEST_COHORT} or more samples of that laboratory "
            "in one file, or give all the genes, processed as the training data were. If you know "
            f"that the scale is the same, set {spell('align', 'none')}."
        )
    if data.n_samples < _FEWEST_FOR_DEVIATION:
        raise InputError(
            f"{data.name}: {samples} cannot be standardised as a cohort. Give more samples, or "
            f"remove {spell('align', 'cohort')}."
        )


def _alignment(
    signature: Signature, data: Measurements, align: Align, prevalence: float | None
) -> Decision:
    if align == "auto" and prevalence is None:
        if (share := signature.link.positive_share) is None:
            return ALIGNED
        advice = (
            f" Unless about {share:.0%} of them have the class '{signature.link.score_names[0]}', "
            f"set {spell('prevalence')}."
        )
        return Decision(ALIGNED.code, ALIGNED.text + advice, ALIGNED.key)
    text = "It is on another scale than the training data. " if align == "auto" else ""
    text += "Each gene was standardised by this cohort's own mean and standard deviation"
    text += "." if prevalence is None else f", for a prevalence of {prevalence:g}."
    if data.n_samples < SMALLEST_COHORT:
        text += f" {count(data.n_samples, 'sample')} estimate them poorly."
    return Decision(Code.COHORT_ALIGNED, text, "align")
