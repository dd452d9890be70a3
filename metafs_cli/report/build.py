"""An experiment's report: the order of its chapters, tables and figures."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from metafs_cli.report import notes
from metafs_cli.report.figures.rendered import Rendered
from metafs_cli.report.findings import findings, opening
from metafs_cli.report.forking import run_all
from metafs_cli.report.methods import methods
from metafs_cli.report.page import Exhibit, Page, write_page
from metafs_cli.report.table import Table, text, text_column
from metafs_cli.report.tables.registry import all_tables
from metafs_cli.report.wording import capital, nouns
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.store.reader import SIGNATURE

# A name after a slash is a figure, and any other is a table. The first chapter takes the rest.
_CHAPTERS = {
    "Scores": "leaderboard /heldout heldout /genes_against_score selection_gain own_models "
    "heldout_models "
    "/heldout_score heldout_score",
    "Tests": "across_datasets summary p_values /critical_difference mean_ranks friedman_tests "
    "posthoc wilcoxon friedman",
    "Sweeps": "/sensitivity sensitivity sweep_cells",
    "Fronts": "/fronts /heldout_fronts hypervolume heldout_hypervolume",
    "The subsets": "/top_genes stability top_genes /n_selected n_selected share_kept",
    "The search": "/convergence anytime /diversity /exploration /search_score search_score "
    "/fitness fitness /means means_over_datasets seconds evaluations",
    "Data and settings": "datasets /classes batches /batches classifiers /classifiers parameters",
}


def write_report(analysis: ExperimentAnalysis) -> Path:
    # A copy of this process writes the tables and the text, while this one imports matplotlib.
    jobs: list[Callable[[], Any]] = [partial(job, analysis) for job in (draw_figures, report_page)]
    (figures, not_drawn), page = run_all(jobs)
    exhibits = [*chain(*page.chapters.values()), *figures]
    page = replace(page, chapters=_chapters(exhibits), remarks=[*not_drawn, *page.remarks])
    return write_page(analysis.source, page)


def draw_figures(analysis: ExperimentAnalysis) -> tuple[list[Rendered], list[str]]:
    from metafs_cli.report.figures.registry import rendered_figures

    return rendered_figures(analysis)


def report_page(analysis: ExperimentAnalysis) -> Page:
    """Return the report without its figures."""
    tables, lead = {table.name: table for table in all_tables(analysis)}, opening(analysis)
    first = _signature(analysis)
    if best := tables.pop("overall", None) or tables.pop("leaderboard", None):
        first.append(replace(best, notes=[note for note in best.notes if note not in lead]))
    return Page(
        kicker=f"{capital(nouns(analysis).feature)} selection report",
        title=analysis.name,
        status=capital(" ".join(notes.status(analysis))),
        unfinished=analysis.state != "finished",
        lead=lead,
        first=first,
        findings=findings(analysis),
        chapters=_chapters(list(tables.values())),
        remarks=notes.format_notes(analysis),
        methods=methods(analysis),
    )


def _chapters(exhibits: Sequence[Exhibit]) -> dict[str, list[Exhibit]]:
    by_name: dict[str, list[Exhibit]] = {}
    for each in exhibits:
        name = each.name if isinstance(each, Table) else f"/{each.name.partition('-')[0]}"
        by_name.setdefault(name, []).append(each)
    chapters = {
        title: [exhibit for name in names.split() for exhibit in by_name.pop(name, [])]
        for title, names in _CHAPTERS.items()
    }
    chapters["Scores"] += chain(*by_name.values())
    return {title: own for title, own in chapters.items() if own}


def _signature(analysis: ExperimentAnalysis) -> list[Table]:
    """Read the genes that `select` of version 0.1 wrote, if that file is undamaged."""
    path = analysis.source / SIGNATURE
    content = path.read_text("utf-8", "replace") if path.is_file() else ""
    if not (content.startswith("gene,index,count,runs,") and content.endswith("\n")):
        return []
    genes = list(csv.DictReader(content.splitlines(), restval=""))
    rows = [[text(gene["gene"]), text(f"{gene['count']} of {gene['runs']} runs")] for gene in genes]
    columns = [text_column("gene"), text_column("chosen in")]
    remarks = [f"{SIGNATURE} has all {len(rows):,} of them."] * (len(rows) > 200)
    title = "The signature, from a search on all samples"
    return [Table("signature", title, columns, rows[:200], remarks)]
