"""The list of all tables, and the choice of those that are printed in the terminal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from metafs_cli.core.task import Task, all_tasks
from metafs_cli.report import notes
from metafs_cli.report.forking import Run, run_here
from metafs_cli.report.table import Table
from metafs_cli.report.tables import (
    genes,
    inference,
    leaderboards,
    overviews,
    setup,
    summaries,
    sweeps,
    validation,
)
from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis

_OF_SCORES = (
    overviews.summary,
    overviews.across_datasets,
    summaries.means_over_datasets,
    inference.mean_ranks,
    inference.friedman_tests,
    inference.friedman,
    inference.posthoc,
    inference.wilcoxon,
    inference.p_values,
)
_OF_TRIALS = (
    setup.datasets,
    setup.batches,
    setup.parameters,
    sweeps.sensitivity,
    sweeps.sweep_cells,
    inference.anytime,
    summaries.share_kept,
    validation.classifiers,
    validation.selection_gain,
    validation.own_models,
    validation.heldout_models,
    validation.heldout_beside_search,
)
_LEADERBOARDS = (leaderboards.leaderboard, leaderboards.overall)
_FEW_DATASETS = 3


def all_tables(analysis: Analysis, run: Run = run_here) -> list[Table]:
    """Return the tables that have rows. Each says so if it shows only a part of the results."""

    def of_scores() -> list[Table]:
        return [*(build(analysis) for build in _OF_SCORES), *summaries.descriptions(analysis)]

    if isinstance(analysis, ExperimentAnalysis):

        def of_task(task: Task) -> list[Table]:
            return [validation.all_metrics(analysis, task)]

        # The tables of one job share their slow part: tests and estimates, genes, or other metrics.
        jobs: list[Callable[[], list[Table]]] = [
            lambda: [
                *of_scores(),
                *(build(analysis) for build in _OF_TRIALS),
                *(build({analysis.name: analysis}) for build in _LEADERBOARDS),
            ],
            lambda: [genes.stability(analysis), genes.top_genes(analysis)],
            *(partial(of_task, task) for task in all_tasks()),
        ]
        tables = [table for own in run(jobs) for table in own]
    else:
        tables = of_scores()
    part = notes.part_notes(analysis)
    return [replace(table, notes=[*table.notes, *part]) for table in tables if table.rows]


def screen_tables(analysis: Analysis, tables: list[Table]) -> list[Table]:
    """Choose the tables to print. Many datasets get one summary and the overall leaderboard."""
    by_name, measures = {table.name: table for table in tables}, analysis.measures
    if isinstance(analysis, ExperimentAnalysis) and len(analysis.datasets) > _FEW_DATASETS:
        measures = [analysis.headline] if analysis.headline in measures else measures[:1]
        by_name.pop("leaderboard" if "overall" in by_name else "overall", None)
    names = ("across_datasets", "sensitivity", "leaderboard", "overall")
    summary = overviews.summary(analysis, measures, totals=len(analysis.datasets) > 1)
    return [summary, *(by_name[name] for name in names if name in by_name)]
