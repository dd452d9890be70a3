"""Estimates with their intervals, as cells. Files for programs get a column for each number."""

from collections.abc import Iterable

from metafs_cli.report.signature.clinical import Measure
from metafs_cli.report.signature.sentences import p_text, score
from metafs_cli.report.table import Cell, Column, Style, number, text
from metafs_cli.report.wording import capital, listed
from metafs_cli.signature.evaluation import Interval

INTERVAL = (Column(None, "95% interval", numeric=False), Column("low", None), Column("high", None))


def amount(value: float) -> str:
    return score(value) if value == 0 or 0.005 <= abs(value) < 1e4 else f"{value:.2g}"


def interval_cells(low: float | None, high: float | None, style: Style = score) -> list[Cell]:
    shown = None if low is None or high is None else f"{style(low)} to {style(high)}"
    return [text(shown), number(low), number(high)]


def score_cells(found: Interval | None, style: Style = score) -> list[Cell]:
    """`style` formats the score alone, and not its interval."""
    value, low, high = (found.score, found.low, found.high) if found else (None, None, None)
    return [number(value, style), *interval_cells(low, high)]


def p_cell(p: float | None) -> Cell:
    return number(p, lambda value: p_text(value)[2:].lstrip("= "))


def effect_columns(key: str, heading: str) -> list[Column]:
    limits = (Column(f"{key}_{end}", None) for end in ("low", "high"))
    return [Column(key, heading), *limits, Column(f"{key}_p", "p")]


def effect_cells(measure: Measure) -> list[Cell]:
    shown, low, high = interval_cells(measure.low, measure.high, amount)
    if measure.reason:
        return [Cell(None, "not computed"), low, high, p_cell(None)]
    estimate = Cell(measure.value, f"{amount(measure.value)} ({shown.text})")
    return [estimate, low, high, p_cell(measure.p)]


def explained(measures: Iterable[Measure]) -> list[str]:
    """Return a sentence for each reason why some of the measures could not be computed."""
    titles: dict[str, list[str]] = {}
    for measure in (measure for measure in measures if measure.reason):
        titles.setdefault(measure.reason, []).append(measure.title)
    return [
        f"{capital(listed(own, 3))} cannot be computed, because {reason}."
        for reason, own in titles.items()
    ]
