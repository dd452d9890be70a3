"""A signature's score within the subgroups of a column, as a table and a forest plot."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.decisions import why_unscorable
from metafs_cli.data.covariates import as_cells, as_numbers
from metafs_cli.report.figures.grid import Chart
from metafs_cli.report.figures.style import QUIET
from metafs_cli.report.signature.associations import ScoreModels
from metafs_cli.report.signature.cells import (
    INTERVAL,
    effect_cells,
    effect_columns,
    explained,
    interval_cells,
)
from metafs_cli.report.signature.clinical import Measure
from metafs_cli.report.signature.figures import forest
from metafs_cli.report.signature.patients import categories
from metafs_cli.report.signature.sentences import p_text, score
from metafs_cli.report.table import Cell, Column, Table, number, text, text_column, whole
from metafs_cli.report.wording import wording_of
from metafs_cli.signature.descriptions import as_variables
from metafs_cli.signature.evaluation import Evaluation
from metafs_cli.stats.effects import Test

_FEWEST = 10  # A bootstrap of fewer samples gives no usable interval.
_MOST_DRAWN = 32


class Subgroup(NamedTuple):
    column: str
    level: str
    rows: Ints
    score: Measure
    effect: Measure | None
    """That of one standard deviation of the score. Only an external cohort has it."""
    interaction: Measure | None
    """The test of whether that effect differs between the column's subgroups."""


def subgroups_of(evaluation: Evaluation[Any]) -> list[Subgroup]:
    if why_unscorable(evaluation.decisions) or not evaluation.subgroups:
        return []
    models, found = ScoreModels(evaluation) if has_effects(evaluation) else None, []
    for column, values in as_variables(evaluation.subgroups).items():
        levels, codes = _levels(values)
        interaction = effect = None
        if models:
            title = f"the test of interaction for '{column}'"
            interaction = Measure.of_test("", title, partial(_interaction, models, codes))
        for code, level in enumerate(levels):
            members, where = codes == code, f"in '{column}: {level}'"
            is_large = members.sum() >= _FEWEST
            [own] = Measure.of(
                "",
                f"the {evaluation.metric.title} {where}",
                evaluation.estimate_among(members) if is_large else None,
                otherwise="the outcome varies too little there"
                if is_large
                else f"it has fewer than {_FEWEST} samples",
            )
            if models:
                compute = partial(models.score_effect, members[models.first])
                effect = models.measure("", f"the effect {where}", compute)
            found.append(Subgroup(column, level, np.flatnonzero(members), own, effect, interaction))
        if not levels:
            reason = Measure.missing("", f"the subgroups of '{column}'", "the column is empty")
            found.append(Subgroup(column, "", np.empty(0, np.int64), reason, None, None))
    return found


def has_effects(evaluation: Evaluation[Any]) -> bool:
    return evaluation.external and evaluation.link.n_outcome_scores == 1


def _levels(values: Floats | list[str]) -> tuple[list[str], Ints]:
    """Return the subgroups' names, and each sample's number among them, or -1 if it has none."""
    if (levels := categories(values)) is not None:
        codes = {level: code for code, level in enumerate(levels)}
        return levels, np.array([codes.get(cell, -1) for cell in as_cells(values)])
    numbers = as_numbers(values)
    median = float(np.nanmedian(numbers))
    names = [f"up to {median:g}", f"above {median:g}"]
    return names, np.where(np.isnan(numbers), -1, numbers > median)


def _interaction(models: ScoreModels, codes: Ints) -> Test:
    """Each subgroup has its own intercept or baseline hazard, and then also its own slope."""
    codes = codes[models.first]
    known = codes >= 0
    scores, own = models.score[known], codes[known]
    slopes = [scores * (own == code) for code in np.unique(own)[1:]]
    return models.model(known, within=codes).likelihood_ratio([scores], slopes)


def subgroups_table(evaluation: Evaluation[Any], subgroups: list[Subgroup]) -> Table:
    columns = [text_column("column"), text_column("subgroup"), Column("n", "samples")]
    columns += [text_column("outcome"), Column("score", evaluation.metric.title), *INTERVAL]
    notes = []
    if has_effects(evaluation) and subgroups:
        models = ScoreModels(evaluation)
        columns += effect_columns("effect", f"{models.effect_name} per SD")[:-1]
        columns.append(Column("interaction_p", None))
        tests = {own.column: own.interaction for own in subgroups if own.interaction}
        notes += [
            f"The likelihood-ratio test of an interaction of the score with {column}: {p_text(p)}."
            for column, test in tests.items()
            if (p := test.p) is not None
        ]
        notes += explained(tests.values())
    elif evaluation.external:
        notes.append("There is no test of interaction, because each class has a score of its own.")
    describe, outcome, rows = wording_of(evaluation.task).describe, evaluation.outcome, []
    for own in subgroups:
        row = [text(own.column), text(own.level), whole(len(own.rows))]
        row.append(text(describe(outcome.take(own.rows)) if len(own.rows) else None))
        row.append(
            Cell(None, "not computed") if own.score.reason else number(own.score.value, score)
        )
        row += interval_cells(own.score.low, own.score.high)
        if has_effects(evaluation):
            row += effect_cells(own.effect or own.score)[:-1]
            row.append(number(own.interaction and own.interaction.p))
        rows.append(row)
    notes += explained(each for own in subgroups for each in (own.score, own.effect) if each)
    notes += [
        f"'{column}' is missing in {size:,} of the samples, which are in none of its subgroups."
        for column, cells in evaluation.subgroups.items()
        if (size := cells.count(None))
    ]
    title = f"In the subgroups of {evaluation.name}" + ", held out" * (not evaluation.external)
    return Table(f"{evaluation.side}_subgroups", title, columns, rows, notes, sections=1)


def subgroups_chart(evaluation: Evaluation[Any], subgroups: list[Subgroup]) -> Iterator[Chart]:
    scored = [own for own in subgroups if not own.score.reason]
    if not (scored and (overall := evaluation.estimate)):
        return
    lines = [
        (f"{own.column}: {own.level} (n = {len(own.rows):,})", value, low or 0.0, high or 0.0)
        for own in scored[:_MOST_DRAWN]
        for _, _, value, low, high, *_ in [own.score]
    ]
    size = len(evaluation.outcome)
    whole_line = (f"All (n = {size:,})", overall.score, overall.low, overall.high)
    shares = [len(own.rows) / size for own in scored[:_MOST_DRAWN]]
    figure, axes = forest(evaluation, [*lines, whole_line], shares)
    axes.axvline(overall.score, color=QUIET, linewidth=0.5)
    caption = (
        "The bars are 95% intervals, and the squares show the subgroups' sizes. The solid line is "
        "the score of all samples, and the dotted line is chance. The signature is the same in all "
        "subgroups. Scores also differ by chance, and are lower where patients are more alike."
    ) + f" Only the first {_MOST_DRAWN} subgroups are drawn." * (len(scored) > _MOST_DRAWN)
    title = f"The {evaluation.metric.title} in the subgroups of {evaluation.name}"
    yield Chart(f"{evaluation.side}_subgroups", title, caption, figure)
