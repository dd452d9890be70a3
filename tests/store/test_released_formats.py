"""`format_1/` was written by metafs 0.1.0 from simulated data. Never write it again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from metafs_cli.store.reader import open_experiment
from tests.stats.commands import metafs


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "format_1")


def test_it_opens_whole(folder):
    stored = open_experiment(folder)
    results = pd.read_csv(folder / "results.csv", float_precision="round_trip")
    assert (len(stored.trials), len(stored.classifiers)) == (20, 25)
    assert [trial.fitness for trial in stored.trials] == list(results["fitness"])
    assert [len(trial.gene_names()) for trial in stored.trials] == list(results["n_selected"])


def test_stats_and_report_work_on_it(folder, capsys):
    for command in ("compare", "stats", "report"):
        assert metafs(capsys, command, folder).status == 0
    wilcoxon = pd.read_csv(folder / "tables" / "wilcoxon.csv")
    assert set(wilcoxon["dataset"]) == {"classes", "survival"}
    assert "Finished, 45 trials." in (folder / "report.html").read_text("utf-8")
