import numpy as np
import pytest

from metafs_cli.core.errors import InputError
from metafs_cli.stats.long_form import read_long_form

CLEAN = """dataset,optimizer,run,accuracy
leucémie,pso,1,0.5
leucémie,pso,2,0.75
leucémie,ga,2,0.25
leucémie,ga,1,
"""
HEADER, *ROWS = CLEAN.splitlines()


def read(tmp_path, content, *wanted):
    path = tmp_path / "other.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_long_form(path, wanted)


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title and empty rows": f"Results, 2024\n\n{CLEAN},,,\n",
    "case and spaces": CLEAN.replace(HEADER, "Dataset, Optimizer ,RUN,Accuracy").replace(
        "pso,2", " PSO ,2.0"
    ),
    "pandas index": "\n".join([f",{HEADER}", *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "R row names": "\n".join([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS))]),
    "trailing commas": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "two files joined": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "NA and per cent": CLEAN.replace("1,\n", "1,NA\n").replace("0.75", "75%"),
    "seed and remarks": "\n".join([f"{HEADER},seed,remark", *(f"{row},7,fine" for row in ROWS)]),
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_reads_the_same(tmp_path, way):
    scores = read(tmp_path, SAVED[way])
    assert (scores.optimizers, list(scores.grids)) == (["pso", "ga"], ["accuracy"])
    np.testing.assert_equal(scores.grids["accuracy"]["leucémie"], [[0.5, 0.75], [np.nan, 0.25]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column 'dataset'"),
        (HEADER, "no rows"),
        (CLEAN.replace("optimizer", "algorithm"), "no column 'optimizer'\\."),
        (CLEAN.replace("accuracy", "run"), "called 'run'"),
        (CLEAN.replace("0.75", "failed"), "row 3, column 'accuracy': 'failed'"),
        (CLEAN.replace("0.75", "inf"), "row 3, column 'accuracy': 'inf'"),
        (CLEAN.replace("0.75", '"1,234"'), "row 3, column 'accuracy': '1,234'"),
        (CLEAN.replace("0.75", "0,75"), "row 3 has 5"),
        (CLEAN.replace("pso,2", "pso,1"), "rows 2 and 3 both hold run 1 of pso"),
        (CLEAN + "Total,,,1.5", "row 6, column 'optimizer' is empty"),
        ("dataset,optimizer,run\nd,pso,1", "no column of scores"),
    ],
)
def test_bad_files_get_a_message_that_names_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=f"other.csv.*{message}"):
        read(tmp_path, content)


def test_a_column_that_is_not_asked_for_may_hold_anything(tmp_path):
    content = "dataset,optimizer,run,Test Score,time\nd,a,1,0.5,3\nd,b,1,0.6,timeout"
    assert list(read(tmp_path, content, "Test Score").grids) == ["test_score"]
