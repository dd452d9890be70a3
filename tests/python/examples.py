"""Small data files, and the code that the docs show."""

import re
from pathlib import Path

import pandas as pd

from tests.support import simulate


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def cohort(task="classification", **shape):
    """Genes that are not on a standard scale, and the outcome's columns."""
    values, outcome = simulate(task, **shape)
    genes = pd.DataFrame((values.T * 3 + 7).round(4)).add_prefix("g")
    if task == "survival":
        return genes, pd.DataFrame({"time": outcome.time, "event": outcome.event})
    return genes, pd.DataFrame({"class": [outcome.names[code] for code in outcome.codes]})


def write_cohort(path, task="classification", **shape):
    table = pd.concat(cohort(task, **shape), axis=1)
    table.to_csv(path, index=False)
    return table


BROKEN_OPTIMIZER = """\
from metafs_cli import Optimizer

class Broken(Optimizer):
    def search(self, context):
        yield [1 // 0]
"""
