import csv
import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest

from metafs_cli.data.readers.text import split_records
from tests.data.cohort import (
    GENES,
    LABELS,
    SAMPLES,
    VALUES,
    assert_is_the_cohort,
    cohort,
    labels_of,
    matrix,
    read,
    saved,
    survival_cohort,
)

TABLE = cohort()
PLAIN = TABLE.to_csv(index=False)
SHUFFLED = np.random.default_rng(1).permutation(len(TABLE))


def with_column(name, values, position=0):
    table = TABLE.copy()
    table.insert(position, name, values)
    return table.to_csv(index=False)


WAYS = {
    "plain": PLAIN,
    "tabs": TABLE.to_csv(sep="\t"),
    "bars": TABLE.to_csv(sep="|"),
    "semicolons and decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "gzip": gzip.compress(PLAIN.encode()),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Windows encoding": PLAIN.encode("cp1252"),
    "UTF-16": TABLE.to_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", PLAIN),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "everything quoted": TABLE.to_csv(quoting=csv.QUOTE_ALL).replace('",', '" , '),
    "spaces": PLAIN.replace(",", " , "),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": PLAIN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n,,,,\n"),
    "title": "Study 7, batch 2\n\n" + PLAIN,
    "title with commas": "Lung, breast, colon\n" + PLAIN,
    "padded title": "Study 7,,,,\n,,,,\n" + PLAIN,
    "comment": "# made by a, b, and c\n" + PLAIN,
    "R write.table": TABLE.to_csv(
        sep=" ", index_label=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC
    ).replace('"NA"', "NA"),
    "short header": TABLE.to_csv(sep="\t", index_label=False, na_rep="?"),
    "R write.csv": with_column("", [str(row + 1) for row in range(24)]),
    "pandas index": TABLE.reset_index(drop=True).to_csv(),
    "pandas index, twice": TABLE.set_axis(SHUFFLED)
    .rename_axis("Unnamed: 0")
    .reset_index()
    .to_csv(),
    "filtered row numbers": with_column("X", np.arange(24) * 3 + 2),
    "shuffled row numbers, last": with_column("n", SHUFFLED, 5),
    "numeric identifiers": with_column("Patient ID", SHUFFLED * 977, 2),
    "text identifiers, last": with_column("code", SAMPLES, 5),
    "negative zero": PLAIN.replace("\n0.0,", "\n-0.0,"),
    "exponents": TABLE.to_csv(float_format="%.18e"),
    "case in labels": PLAIN.replace("class", " Class ").replace("normal", "NORMAL ", 2),
    "transposed": TABLE.T.to_csv(),
    "transposed, with a corner": TABLE.T.to_csv(index_label="gene", sep=";"),
    "transposed, short header": TABLE.T.to_csv(index_label=False, sep="\t"),
    "transposed, numbered": TABLE.reset_index().T.to_csv(),
    "transposed, labels as header": matrix().set_axis(LABELS).T.to_csv(index_label="class"),
    "transposed, with row numbers": TABLE.T.reset_index(names="probe").to_csv(),
    "class repeated": with_column("CLASS", LABELS),
    "class as a code": with_column("dx", [7 * (label == "tumour") for label in LABELS], 1),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_dataset(tmp_path, way):
    path = saved(tmp_path, WAYS[way])
    dataset = read(path, target="class" if way == "class repeated" else None)
    assert_is_the_cohort(dataset)
    assert dataset.content_hash == read(saved(tmp_path, cohort(), "clean.csv")).content_hash


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
def test_first_and_last_pass_over_identifiers(tmp_path, index, header):
    for target, table in (("last", TABLE), ("first", TABLE[["class", *GENES]])):
        dataset = read(saved(tmp_path, table.to_csv(index=index, header=header)), target=target)
        assert_is_the_cohort(dataset, genes=GENES if header else None)


def test_a_headerless_file_has_numbered_columns_and_keeps_a_sparse_first_row(tmp_path):
    dataset = read(
        saved(tmp_path, ",,,7,a\n" + TABLE.to_csv(index=False, header=False) + "1,2,3,4,a"),
        target=5,
    )
    assert dataset.n_samples == 26
    assert dataset.genes == ["V1", "V2", "V3", "V4"]


@pytest.mark.parametrize(
    "names",
    [
        ["7157", "672", "4609", "1956", "class"],
        ["7157", "672", "4609", "1956", "diagnosis"],
        ["100.25", "100.75", "101.5", "102", "class"],
        ["0", "1", "2", "3", "4"],
    ],
)
def test_numeric_gene_names_are_still_a_header(tmp_path, names):
    dataset = read(
        saved(tmp_path, TABLE.set_axis(names, axis=1).to_csv(index=False)), target="last"
    )
    assert_is_the_cohort(dataset, genes=names[:4])


def test_names_that_look_like_numbers_keep_their_spelling(tmp_path):
    names = ["2310009E13", "007", "1.10", "1.1"]
    table = TABLE.set_axis([*names, "class"], axis=1)
    for content in (table, table.T):
        assert read(saved(tmp_path, content)).genes == names


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_quotes_are_read_as_the_csv_module_reads_them(separator):
    rows = ['"a"|1|2', '"a"|"b"|"3"', '1|""|2', '"a|b"|1', '"a""b"|1', 'a"b"|1', '1|2|"x y"']
    for line in (row.replace("|", separator) for row in rows):
        (record,) = split_records("file", [line], separator)
        assert record.cells() == next(csv.reader([line], delimiter=separator))


def test_repeated_gene_names_stay_distinct(tmp_path):
    table = TABLE.set_axis(["A", "A", "A__2", "A", "class"], axis=1)
    assert_is_the_cohort(read(saved(tmp_path, table)), genes=["A", "A__3", "A__2", "A__4"])


def test_numbers_are_rounded_as_python_rounds_them(tmp_path):
    generator = np.random.default_rng(2)
    values = generator.normal(size=(24, 300)) * 10.0 ** generator.integers(-30, 30, (24, 300))
    table = pd.DataFrame(values).add_prefix("g").assign(label=LABELS)
    assert read(saved(tmp_path, table)).values.tobytes() == values.T.tobytes()


def test_a_table_of_many_blocks_keeps_text_in_its_rows(tmp_path):
    values = np.random.default_rng(3).integers(0, 1000, (24, 30_000))
    rows = [",".join([label, *map(str, row)]) for label, row in zip(LABELS, values, strict=True)]
    dataset = read(saved(tmp_path, "\n".join(rows)), target="first")
    np.testing.assert_array_equal(dataset.values, values.T)
    assert labels_of(dataset) == LABELS


@pytest.mark.parametrize(
    "events", [(1, 0), (1.0, 0.0), (True, False), ("Yes", "no"), ("DEAD", " alive")]
)
def test_events_in_any_coding(tmp_path, events):
    dataset = read(saved(tmp_path, survival_cohort(events)), time="Months", event="died")
    assert dataset.genes == GENES
    assert dataset.outcome.event.tolist() == [True, False] * 12
    assert dataset.outcome.time.tolist() == [row**2 / 8 for row in range(24)]


def test_the_outcome_never_returns_as_a_gene(tmp_path):
    table = survival_cohort()
    table = table.assign(days=(table.months * 30.44).round(), lives=1 - table.died)
    dataset = read(
        saved(tmp_path, table.assign(pfs_time=VALUES[:, 0])), time="months", event="died"
    )
    assert dataset.genes == GENES
    assert dataset.left_out["days"] == dataset.left_out["lives"] == "a copy of the outcome"
    assert dataset.left_out["pfs_time"] == "named like an outcome"


def test_ranks_and_counts_are_not_taken_for_row_numbers(tmp_path):
    counts = pd.DataFrame(np.random.default_rng(4).integers(0, 10**6, (24, 30))).add_prefix("g")
    for table in (counts, counts.rank()):
        path = saved(tmp_path, table.assign(label=LABELS).to_csv(index=False))
        assert read(path).n_features == 30
