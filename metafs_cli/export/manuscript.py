"""`main.tex` and its references: the methods, the main findings, and their tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from metafs_cli.export.bibliography import as_bibtex, bibtex_key
from metafs_cli.report import notes
from metafs_cli.report.figures.grid import WIDTH, Chart
from metafs_cli.report.figures.registry import general_kinds, render_all
from metafs_cli.report.figures.rendered import Rendered
from metafs_cli.report.findings import opening
from metafs_cli.report.forking import run_all
from metafs_cli.report.latex import prose
from metafs_cli.report.methods import cited, methods
from metafs_cli.report.page import Exhibit
from metafs_cli.report.references import Reference
from metafs_cli.report.table import Table
from metafs_cli.report.tables.registry import all_tables
from metafs_cli.report.wording import listed
from metafs_cli.stats.analysis import ExperimentAnalysis

# A name after a slash is a figure.
_SECTIONS = {
    "Data and settings": "datasets parameters",
    "Comparison": "overall summary across_datasets posthoc /critical_difference /heldout",
    "The search": "anytime /convergence /genes_against_score /sensitivity",
}
# The report's other figures are not exported, because several have a mark for each patient.
_FIGURES = (
    *("critical_difference", "heldout", "convergence", "genes_against_score", "sensitivity"),
    *("diversity", "fronts", "heldout_score", "search_score", "fitness", "n_selected"),
)
_ONLY_OVER_DATASETS = ("posthoc", "anytime")

_PREAMBLE = r"""% Compile with: pdflatex main; bibtex main; pdflatex main; pdflatex main
\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\renewcommand{\floatpagefraction}{0.8}
\renewcommand{\topfraction}{0.9}
\sloppy
\author{}
\date{}"""


def paper_tables(analysis: ExperimentAnalysis) -> dict[str, list[Table]]:
    """Return every table by name. The summary is a table for each measure."""
    return {table.name: list(table.parts or [table]) for table in all_tables(analysis, run_all)}


def paper_figures(analysis: ExperimentAnalysis) -> list[Rendered]:
    def render(chart: Chart | str) -> Rendered | None:
        if isinstance(chart, Chart) and _stem(chart.name) in _FIGURES:
            return chart.render(images=False)
        return None

    return list(filter(None, render_all(general_kinds(analysis), render)))


def short_tables(tables: dict[str, list[Table]]) -> dict[str, list[Table]]:
    """Return the rows over datasets of the long tables, which is all that a paper has room for."""
    found = {}
    for name in tables.keys() & _ONLY_OVER_DATASETS:
        (table,) = tables[name]
        place = [column.key for column in table.columns].index("scope")
        if rows := [row for row in table.rows if row[place].value == "datasets"]:
            found[name] = [replace(table, name=f"{name}_over_datasets", rows=rows)]
    return found


def manuscript(
    analysis: ExperimentAnalysis, tables: dict[str, list[Table]], figures: Sequence[Rendered]
) -> dict[str, bytes]:
    """Return `main.tex` and `references.bib`."""
    exhibits: dict[str, list[Exhibit]] = {name: list(own) for name, own in tables.items()}
    exhibits.setdefault("overall", exhibits.get("leaderboard", []))
    for figure in figures:
        exhibits.setdefault(f"/{_stem(figure.name)}", []).append(figure)
    paragraph = methods(analysis).paragraph
    references = cited(paragraph, analysis.manifest)
    findings = [*opening(analysis), *notes.left_out_notes(analysis)]
    lines = [
        _PREAMBLE,
        rf"\title{{{prose(analysis.name)}}}",
        r"\begin{document}",
        r"\maketitle",
        r"\section{Methods}",
        _with_citations(paragraph, references),
        r"\section{Results}",
        prose(" ".join(findings)),
    ]
    for title, names in _SECTIONS.items():
        if own := [each for name in names.split() for each in exhibits.get(name, [])]:
            lines += ["", rf"\subsection{{{title}}}", *_floats(own), r"\clearpage"]
    if references:  # LaTeX refuses an empty bibliography.
        lines += [r"\bibliographystyle{unsrt}", r"\bibliography{references}"]
    return {
        "main.tex": "\n".join([*lines, r"\end{document}", ""]).encode("ascii"),
        "references.bib": as_bibtex(reference for _, reference in references),
    }


def _with_citations(text: str, references: Sequence[tuple[int, Reference]]) -> str:
    pieces, start = [], 0
    for end, reference in references:
        pieces.append(_spaced(text[start:end]) + rf"~\cite{{{bibtex_key(reference)}}}")
        start = end
    return "".join([*pieces, _spaced(text[start:])])


def _spaced(text: str) -> str:
    return "\n" * text.startswith(" ") + prose(text)


def _floats(exhibits: Sequence[Exhibit]) -> Iterator[str]:
    names = [
        rf"Table~\ref{{tab:{each.name}}}"
        if isinstance(each, Table)
        else rf"Figure~\ref{{fig:{each.name}}}"
        for each in exhibits
        if _stem(each.name) == each.name
    ]
    yield f"See {listed(names)}.\n"
    for each in exhibits:
        if isinstance(each, Table):
            yield rf"\input{{tables/{each.name}.tex}}"
        else:
            yield from _figure(each)


def _figure(figure: Rendered) -> Iterator[str]:
    width = min(1.0, figure.width / WIDTH)
    size = rf"width={width:.2f}\linewidth,height=0.85\textheight,keepaspectratio"
    yield r"\begin{figure}[!htbp]"
    yield r"\centering"
    yield rf"\includegraphics[{size}]{{figures/{figure.name}.pdf}}"
    yield rf"\caption[]{{{prose(f'{figure.title}. {figure.caption}')}}}\label{{fig:{figure.name}}}"
    yield r"\end{figure}"
    if _stem(figure.name) != figure.name:
        yield r"\clearpage"  # LaTeX can queue only a few floats.


def _stem(name: str) -> str:
    """Return the name of a figure without its page number."""
    return name.partition("-")[0]
