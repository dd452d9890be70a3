"""The table of the paired comparisons with other signatures, and their methods."""

from typing import Any

from metafs_cli.report.signature.cells import p_cell, score_cells
from metafs_cli.report.table import Column, Table, text, text_column, whole
from metafs_cli.report.wording import listed
from metafs_cli.signature.evaluation import Evaluation


def against_table(evaluation: Evaluation[Any]) -> Table:
    """Without `--against` it has no rows."""
    columns = [text_column("signature"), Column(None, "genes found")]
    columns += [Column("genes_found", None), Column("genes", None)]
    for key, heading in (("score", evaluation.metric.title), ("lead", "lead")):
        columns += [Column(key, heading), Column(None, "95% interval", numeric=False)]
        columns += [Column(f"{key}_low", None), Column(f"{key}_high", None)]
    columns.append(Column("p", "p"))
    rows = [
        [
            text(other.name),
            text(f"{other.n_found:,} of {other.n_genes:,}"),
            whole(other.n_found),
            whole(other.n_genes),
            *score_cells(other.estimate),
            *score_cells(other.lead, "{:+z.2f}".format),
            p_cell(other.lead.p if other.lead else None),
        ]
        for other in evaluation.against
    ]
    if rows:
        blank = text(None)
        own = [
            text("this signature"),
            *[blank] * 3,
            *score_cells(evaluation.estimate),
            *[blank] * 5,
        ]
        rows.insert(0, own)
    notes = [
        f"The lead is this signature's {evaluation.metric.title} minus the other's, on the same "
        "patients. The p-values are not adjusted for the number of comparisons."
    ]
    if any(other.n_found < other.n_genes for other in evaluation.against):
        fewest = " With several cohorts, the fewest found are shown." * bool(evaluation.cohorts)
        notes.append(f"A signature that lacks genes may do worse than it would in full.{fewest}")
    if any(other.is_table for other in evaluation.against):
        notes.append(evaluation.link.meaning_of_ranking())
        if evaluation.gain:
            notes.append("This signature includes the covariates, which a published table lacks.")
    name = against_name(evaluation)
    return Table(name, f"Against other signatures in {evaluation.name}", columns, rows, notes)


def against_methods(evaluation: Evaluation[Any]) -> list[str]:
    if not evaluation.against:
        return []
    others = [f"{o.name} ({o.n_found:,} of {o.n_genes:,} genes found)" for o in evaluation.against]
    said = [
        f"In {evaluation.name}, the signature was compared with {listed(others)} on the same "
        "patients, by two-sided paired tests without adjustment for their number."
    ]
    if any(other.is_table for other in evaluation.against):
        said.append(
            "A published signature's score was the weighted sum of its genes' normalised values "
            "or, without coefficients, the mean of its up genes minus the mean of its down genes."
        )
    return said


def against_name(evaluation: Evaluation[Any]) -> str:
    """The name that the table and the figure share."""
    return "external_against" if evaluation.external else "against"
