import numpy as np
import pandas as pd
import pytest

from metafs_cli.core.errors import InputError
from metafs_cli.data.arrays import from_arrays
from metafs_cli.data.inferring import not_genes
from metafs_cli.data.tables.table import Table
from metafs_cli.tasks.classification.outcome import Classes
from tests.data.cohort import noise, read, saved

RNG = np.random.default_rng(0)
CODES = np.arange(60) % 2
DAYS = RNG.exponential(900, 60).round() + 1
DIED = RNG.random(60) < 0.5
HALF = RNG.random(60) < 0.5
COPY = "a copy of the outcome"


def test_names():
    others = [
        *("os.time", "pfi", "_time_to_event", "days_to_death", "t.rfs", "futime", "dfs_months"),
        *("overall survival (months)", "batch", "plate_id", "library_size", "n_genes"),
        *("__no_feature", "n_multimapping", "clin_age", "total"),
    ]
    genes = ["os9", "efs", "ttr", "bcr", "dss1", "timeless", "plat", "clint1", "osm", "tdm", "fus"]
    table = Table.of_cells("names", dict.fromkeys(others + genes, ("1",)))
    assert list(not_genes.by_name(table)) == list(range(len(others)))


def left_out(folder, table, **keys):
    dataset = read(saved(folder, table), **keys)
    assert dataset.genes == [name for name in table.columns if name.startswith("g")]
    return dataset.left_out


def test_copies_of_classes(tmp_path):
    table = noise().assign(
        x1=np.where(np.arange(60) % 7, 3.5 * CODES, np.nan),
        x2=np.where(np.arange(60) < 4, 1 - CODES, CODES),
        g_strong=CODES * 20 + RNG.normal(size=60),
    )
    with pytest.raises(InputError, match=r"`include: \[x2\]`.*`ignore: \[x2\]`"):
        read(saved(tmp_path, table))
    assert left_out(tmp_path, table, ignore=["x2"]) == {"x1": COPY, "x2": "ignored"}
    assert {"x1", "x2"} <= set(read(tmp_path / "data.csv", include=["x1", "x2"]).genes)


@pytest.mark.parametrize("n_genes", [60, 600])
def test_mutations_are_candidates_and_stages_are_not(tmp_path, n_genes):
    flag = np.where(np.arange(60) < 8, 1 - CODES, CODES)
    flags = dict.fromkeys(["IDH1.Mutated", "mut_KRAS", "del17p", "rs429358"], flag)
    table = noise(n_genes=n_genes).assign(**flags, tumour_stage=flag + 1)
    dataset = read(saved(tmp_path, table))
    assert dataset.genes[n_genes:] == [*flags]
    assert list(dataset.left_out) == ["tumour_stage"]


def test_copies_of_survival_and_other_endpoints(tmp_path):
    copies = {
        "x1": np.where(DIED, DAYS, np.nan),
        "x2": np.where(DIED, np.nan, (DAYS / 30.44).round(1)),
        "x3": np.where(HALF, DAYS, (DAYS * RNG.random(60)).round()),
        "x4": (np.where(HALF, DAYS, DAYS * RNG.random(60)) / 365.25).round(3),
        "x5": np.log(DAYS),
        "x6": np.where(np.arange(60) < 5, np.nan, 1 + DIED),
    }
    table = noise(n_genes=20).drop(columns="class").assign(t=DAYS, e=DIED * 1, **copies)
    table["g_strong"] = np.log(DAYS) + RNG.normal(0, 0.3, 60)
    assert left_out(tmp_path, table, time="t", event="e") == dict.fromkeys(copies, COPY)


def test_copies_of_a_quantity(tmp_path):
    y = RNG.normal(37, 1, 60).round(2)
    copies = {"x1": np.where(HALF, (1.8 * y + 32).round(1), np.nan), "x2": -y}
    table = noise().drop(columns="class").assign(y=y, g_strong=y + RNG.normal(0, 0.1, 60), **copies)
    assert left_out(tmp_path, table, target="y") == dict.fromkeys(copies, COPY)


def test_discrete_columns_among_many_continuous_genes(tmp_path):
    table = noise(n_genes=600).assign(
        x1=HALF * 0.7, x2=RNG.integers(1, 5, 60), g_rare=np.where(np.arange(60) < 2, 3.0, 0)
    )
    assert list(left_out(tmp_path, table)) == ["x1", "x2"]
    assert read(tmp_path / "data.csv", genes=["g1", "X1"]).genes == ["g1", "x1"]


@pytest.mark.parametrize("largest", [2, 3, 1000])
def test_whole_numbers_among_whole_numbers_stay(tmp_path, largest):
    table = pd.DataFrame(RNG.integers(largest, size=(60, 600))).add_prefix("g").assign(label=CODES)
    assert not left_out(tmp_path, table.add_prefix("s", axis=0))


def test_genes_overrides_a_name(tmp_path):
    path = saved(tmp_path, noise().rename(columns={"g1": "OS", "g2": "Time"}).assign(note="x"))
    dataset = read(path, genes=saved(tmp_path, "gene\nos\n\ng5\nNOPE\n", "genes.txt"))
    assert dataset.genes == ["OS", "g5"]
    assert dataset.left_out == {"Time": "named like an outcome", "note": "not numbers"}
    assert "lack 1 of the 3 names in `genes` ('NOPE')" in dataset.decisions[0].text


def test_arrays_lose_their_copies_of_the_outcome():
    values = np.column_stack([CODES, RNG.normal(size=(60, 2))])
    assert from_arrays("data", values, Classes(CODES, ("a", "b"))).genes == ["V2", "V3"]
