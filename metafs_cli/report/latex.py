"""Tables as LaTeX floats that fit a page, and users' text as LaTeX."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from anyascii import anyascii

from metafs_cli.report.table import Table
from metafs_cli.report.wrapping import Block, Box, Wrapper, one_line


class Layout(NamedTuple):
    """A page's text block, in digits and lines of \\footnotesize."""

    width: int
    height: int
    narrowest_heading: int
    shrinks: bool
    """Whether LaTeX scales a table down if it is too wide, which needs graphicx."""


ARTICLE = Layout(80, 52, 10, shrinks=False)
"""The 345 by 550 points of a plain article, with some to spare."""
A4 = Layout(120, 68, 8, shrinks=True)
"""A4 paper with margins of 2 cm. Ten optimizers fit side by side."""

_RULES = 3
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_LONG_WORD = 16  # In digits. A line of text can be broken within a longer word.

_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# Only symbols of the basic fonts are used, so that no encoding or font package is needed.
_SPECIAL = {
    **{char: f"\\{char}" for char in "&%#_"},
    **{char: f"{{{char}}}" for char in "[]*`"},
    **{char: f"\\texttt{{\\symbol{{{ord(char)}}}}}" for char in '"^~\\{}'},
    "$": r"\symbol{36}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "ß": r"\ss{}",
    "±": r"$\pm$",
    "²": "$^2$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MINUS SIGN}": "$-$",
}
_GREEK = re.compile("[\u03b1-\u03be\u03c0\u03c1\u03c3-\u03c9]")


def as_latex(table: Table, layout: Layout = ARTICLE) -> bytes:
    """A table too long for a page continues on the next ones, under the same number."""
    if table.parts:
        names = [table.name, *(f"{table.name}-{n}" for n in range(2, len(table.parts) + 1))]
        parts = zip(table.parts, names, strict=True)
        return b"".join(as_latex(replace(part, name=name), layout) for part, name in parts)
    wrapper = Wrapper(layout.width, _width, _printable, layout.narrowest_heading)
    notes = " ".join(table.notes)
    room = max(layout.height // 2, layout.height - len(wrapper.wrap(notes, layout.width - 8)))
    pages: list[list[str]] = [[]]
    used = 0.0
    pieces = [part for block in wrapper.blocks(table) for part in _tabulars(block, room)]
    for number, (tabular, height) in enumerate(pieces, 1):
        if used + height > (room if number == len(pieces) else layout.height) and pages[-1]:
            pages.append([])
            used = 0
        pages[-1].append(f"{_SHRINK}{{{tabular}}}" if layout.shrinks else tabular)
        used += height
    title = escape(" ".join(wrapper.wrap(table.title, layout.width // 2)))
    lines = [rf"% Needs \usepackage{{booktabs{',graphicx' * layout.shrinks}}}."]
    for number, tabulars in enumerate(pages):
        caption = f"\\caption{{{title}}}\\label{{tab:{table.name}}}"
        if number:
            caption = f"\\addtocounter{{table}}{{-1}}\\caption[]{{{title} (continued)}}"
        lines += [r"\begin{table}[!htbp]", r"\centering", caption, r"\smallskip\footnotesize"]
        lines += [r"\setlength{\tabcolsep}{4pt}", "\n\\par\\medskip\n".join(tabulars)]
        if notes and number == len(pages) - 1:
            lines += [r"\par\smallskip\raggedright", prose(notes)]
        # LaTeX can queue only a few floats, so each full page is flushed.
        lines += [r"\end{table}", *([r"\clearpage"] if len(pages) > 1 else [])]
    return "\n".join([*lines, ""]).encode("ascii")


@cache
def escape(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(map(_character, _printable(text))))


def prose(text: str) -> str:
    """Escape running text, and let LaTeX break its long words, such as the names of files."""
    wrapper = Wrapper(_LONG_WORD, _width, _printable)
    words = (wrapper.wrap(word, _LONG_WORD) for word in _printable(text).split())
    return " ".join(r"\allowbreak{}".join(map(escape, pieces)) for pieces in words)


def _tabulars(block: Block, room: int) -> Iterator[tuple[str, float]]:
    """Split the block into parts of at most `room` lines, and give each part's height."""
    alignment = "".join("r" if numeric else "l" for numeric in block.numeric)
    head = [f"\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule"]
    head.append(_row(block.headings, alignment, "b"))
    empty = _height(block.headings) + _RULES
    body: list[str] = []
    height = empty

    def close() -> tuple[str, float]:
        return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}"]), height

    for section in block.sections:
        opening = [r"\midrule"] + [
            f"\\multicolumn{{{len(alignment)}}}{{@{{}}l@{{}}}}{{\\textit{{{escape(line)}}}}} \\\\"
            for line in section.heading
        ]
        whole = len(opening) + sum(map(_height, section.rows))
        for number, row in enumerate(section.rows):
            needed = _height(row) if number else whole
            if body and height + needed > room:
                yield close()
                body, height = [], empty
            if not (number and body):
                body += opening
                height += len(opening)
            body.append(_row(row, alignment, "t") + r" \addlinespace[2pt]" * (_height(row) > 1))
            height += _height(row)
    yield close()


def _height(row: list[Box]) -> float:
    """Return the height in lines. A row of several lines has a small gap below it."""
    lines = max(len(box.lines) for box in row)
    return lines + 0.25 * (lines > 1)


def _row(row: list[Box], alignment: str, anchor: str) -> str:
    return (
        " & ".join(_cell(box, side, anchor) for box, side in zip(row, alignment, strict=True))
        + r" \\"
    )


def _cell(box: Box, side: str, anchor: str) -> str:
    lines = [escape(line) for line in box.lines]
    if side == "r":
        lines = [re.sub(r"^-(?=\d)", "$-$", line) for line in lines]
    if box.bold:
        lines = [f"\\textbf{{{line}}}" for line in lines]
    if len(lines) == 1:
        return lines[0]
    stack = r" \\ ".join(lines)
    return f"\\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stack}\\end{{tabular}}"


def _printable(text: str) -> str:
    """Transliterate the characters that pdflatex cannot typeset."""
    text = one_line(unicodedata.normalize("NFC", text))
    if text.isascii():
        return text
    return "".join(c if c.isascii() or _character(c) != c else anyascii(c) for c in text)


@cache
def _character(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    if _GREEK.match(char):
        name = unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name}$"
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return char


def _width(text: str) -> int:
    """Estimate the width in digits, with enough to spare for bold numbers."""
    return round(sum(map(_character_width, text)))


@cache
def _character_width(char: str) -> float:
    if char in "MWm":
        return 2.0 if char == "W" else 1.8
    if char.isupper() or char in "w&%#<>+=@" or not char.isascii():
        return 1.55
    return 1.15 if char.isdigit() else 0.7 if char in " .,:;-_()fijlrst" else 1.05
