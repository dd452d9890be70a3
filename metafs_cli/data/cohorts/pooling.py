"""Pooling several cohorts for training: shared genes, a common scale, and shared patients."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from metafs_cli.core.arrays import Floats, row_blocks
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError, spell
from metafs_cli.core.records import CohortRecord
from metafs_cli.core.text import count
from metafs_cli.data.cohorts.joining import about, joined, with_both_outcomes, with_common_outcome
from metafs_cli.data.cohorts.pooled import Member, PooledCohorts
from metafs_cli.data.cohorts.shared_genes import with_shared_genes
from metafs_cli.data.cohorts.shared_patients import shared_patients
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.inferring.related import joined_groups
from metafs_cli.data.preparing.align import moments
from metafs_cli.data.preparing.normalize import Normalize
from metafs_cli.data.preparing.preprocess import Preprocess
from metafs_cli.data.scale import looks_like_ct
from metafs_cli.data.sources.keys import AUTO
from metafs_cli.data.tables.table import listed, quoted

_FEWEST_SAMPLES = 6  # Fewer samples give no usable mean and standard deviation of a gene.
_SAID_ONCE = (Code.COLUMNS_EXCLUDED, Code.POSITIVE_CLASS)  # The pooled dataset reports these.


def pool_cohorts(
    name: str,
    cohorts: Sequence[Dataset],
    normalize: Normalize,
    *,
    test: Dataset | None = None,
    finds_patients: bool = True,
) -> Dataset:
    """Return the cohorts as one dataset, whose genes an external `test` cohort has too.

    If only one cohort can be used, that one is returned.
    """
    cohorts, decisions = with_both_outcomes(cohorts)
    if len(cohorts) == 1:
        return replace(cohorts[0], name=name).recording(*decisions)
    if cohorts[0].reference_genes == (AUTO,):
        raise InputError(
            f"{spell('reference_genes', AUTO)} is for one cohort. With several, name the reference "
            "genes, for example those that it chooses in the largest cohort."
        )
    for cohort in cohorts:
        _refuse_small(cohort)
    sizes = [cohort.n_features for cohort in cohorts]
    shared, costs = with_shared_genes([*with_common_outcome(cohorts), *filter(None, [test])])
    decisions += _costs(shared, costs)
    cohorts = shared[: len(cohorts)]
    # A cohort of intensities must be logged to be comparable with one of logarithms.
    preprocess = Preprocess(normalize="auto_log" if normalize == "auto" else normalize)
    values = np.empty((cohorts[0].n_features, sum(cohort.n_samples for cohort in cohorts)))
    members: list[Member] = []
    has_expression = any(not own.is_ct and not looks_like_ct(own.all_values()) for own in cohorts)
    for cohort, size, cost in zip(cohorts, sizes, costs, strict=False):
        start = members[-1].rows.stop if members else 0
        rows = slice(start, start + cohort.n_samples)
        member = _standardise(cohort, preprocess, values[:, rows], rows, size, cost)
        if cohort.is_ct and has_expression:
            values[:, rows], member = -values[:, rows], member.negated()
            text = "The signs of the Ct values are reversed, so that higher means more."
            decisions += about({cohort.name: [Decision(Code.DIRECTION_REVERSED, text, "ct")]})
        members.append(member)
    decisions += about(
        {
            own.name: [d for d in preprocess.decisions(own) if d.code not in _SAID_ONCE]
            for own in cohorts
        }
    )
    text = (
        f"Each of the {len(cohorts)} cohorts is normalised for its own kind of values, and each "
        "gene is standardised within each cohort."
    )
    plain = replace(joined(name, cohorts, values), is_standardised=True)
    pooled = PooledCohorts(
        **{each.name: getattr(plain, each.name) for each in fields(plain)},
        members=tuple(members),
        normalize=preprocess.normalize,
    ).recording(Decision(Code.COHORTS_POOLED, text, "cohorts", len(cohorts)), *decisions)
    return _with_shared_patients(pooled, cohorts) if finds_patients else pooled


def _refuse_small(cohort: Dataset) -> None:
    if cohort.n_samples < _FEWEST_SAMPLES:
        raise InputError(
            f"the cohort {quoted(cohort.name)} has {count(cohort.n_samples, 'sample')}, and "
            f"{_FEWEST_SAMPLES} are needed to standardise its genes. Exclude it or, if these "
            f"are sites of one study, use {spell('batch')}."
        )


def _costs(cohorts: Sequence[Dataset], costs: Sequence[int]) -> list[Decision]:
    named = sorted(zip(costs, (cohort.name for cohort in cohorts), strict=True), reverse=True)
    if not (costly := [f"{cost:,} more without {name}" for cost, name in named if cost]):
        return []
    text = (
        f"The candidates are the {count(cohorts[0].n_features, 'gene')} that all cohorts have "
        f"measured. There would be {', '.join(costly)}."
    )
    return [Decision(Code.SHARED_GENES_ONLY, text, "cohorts", named[0][0])]


def _standardise(
    cohort: Dataset, preprocess: Preprocess, out: Floats, rows: slice, n_features: int, cost: int
) -> Member:
    """Write the values to `out` as `validate` would see them, which no outcome has touched."""
    everyone = np.arange(cohort.n_samples)
    fitted, training = preprocess.fit(cohort, everyone), None
    (mean, deviation), left = np.empty((2, cohort.n_features)), np.arange(cohort.n_features)
    if fitted.steps or cohort.outcome.batches is not None:
        normalization = preprocess.normalization(cohort, everyone)
    else:  # The fit has only standardised its genes, so they need no second pass.
        steps, usable = fitted.preprocessing, fitted.columns
        out[usable], mean[usable], deviation[usable] = fitted.values, steps.mean, steps.deviation
        normalization, left = steps.normalization, np.delete(left, usable)
    references = normalization.reference_rows(cohort)  # They are no candidates.
    for genes in (left[block] for block in row_blocks(len(left), cohort.n_samples)):
        values = normalization.apply(cohort, genes, everyone)
        mean[genes], own = moments(values)
        own[np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)] = 0
        own[np.isin(genes, references)] = 0
        out[genes] = (values - mean[genes, None]) / np.where(own > 0, own, np.inf)[:, None]
        deviation[genes] = own
    if fitted.steps or len(fitted.columns) < np.count_nonzero(deviation):
        training = np.zeros(out.shape)
        training[fitted.columns] = fitted.values
    record = CohortRecord(cohort.name, cohort.n_samples, n_features, cost, normalization.method)
    return Member(record, rows, normalization, mean, deviation, training, fitted.added)


def _with_shared_patients(pooled: PooledCohorts, cohorts: Sequence[Dataset]) -> PooledCohorts:
    if not (pairs := shared_patients(cohorts)):
        return pooled
    assert pooled.roles.cohort
    owner, names = pooled.roles.cohort.codes, pooled.roles.cohort.levels
    rows = np.unique(pairs)
    example = " and ".join(f"{quoted(pooled.samples[row])}" for row in pairs[0])
    text = (
        f"{count(len(rows), 'sample')} belong to patients who are in two cohorts "
        f"({listed([names[code] for code in np.unique(owner[rows])])}), such as {example}. While "
        "a cohort is held out, its patients are excluded from the training cohorts too. "
        f"{spell('group', 'none')} switches this off."
    )
    groups = np.arange(pooled.n_samples) if pooled.groups is None else pooled.groups
    decision = Decision(Code.PATIENTS_SHARED, text, "group", len(rows))
    return pooled.with_groups(joined_groups(groups, pairs)).recording(decision)
