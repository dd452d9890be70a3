import contextlib
import csv
import random

import numpy as np
import pandas as pd
import pytest

from metafs_cli.core.errors import InputError
from tests.data.cohort import cohort, labels_of, read, saved

PIECES = [*",;\t\n\n \"'#?{}%|:!-.", "", "NA", "inf", "1e999", "7", "0.5", "é", "class", "id", "²"]
KEYS = [
    {},
    {},
    {"target": "last"},
    {"target": "first", "samples": "columns"},
    {"target": "class", "id": "TP53"},
    {"time": "TP53", "event": "class", "event_value": "tumour"},
    {"group": "ID1", "ignore": ["TP53"]},
    {"classes": ["tumour", {"x": ["normal"]}]},
]
SMALL = cohort()[:6]
ROWS = SMALL.to_csv(index=False, header=False)
GENES_IN_ROWS = SMALL.drop(columns="class").T.to_csv(sep="\t", index_label="id")
LABEL_ROW = "\t".join(SMALL["class"])
FILES = {
    "rows.csv": SMALL.to_csv(),
    "columns.csv": SMALL.T.to_csv(sep=";"),
    "bare.csv": ROWS,
    "a.arff": "@attribute g real\n" * 4 + "@attribute c {a,b}\n@data\n{0 1, 4 normal}\n" + ROWS,
    "a.gct": "#1.3\n4\t6\t0\t1\n" + GENES_IN_ROWS.replace("\n", f"\nclass\t{LABEL_ROW}\n", 1),
    "a.cls": f"6 2 1\n# tumour normal\n{LABEL_ROW}\n",
    "geo.txt": f"!Sample_characteristics_ch1\t{LABEL_ROW}\n!series_matrix_table_begin\n"
    f"{GENES_IN_ROWS}!series_matrix_table_end\n",
}


@pytest.mark.parametrize("seed", range(100))
def test_a_generated_table_reads_back_exactly(tmp_path, seed):
    generator, pick = np.random.default_rng(seed), random.Random(seed).choice
    shape = (generator.integers(6, 40), generator.integers(2, 30))
    values = generator.normal(0, 10.0 ** generator.integers(0, 4), shape).round(pick([2, 4, 12]))
    values[generator.random(shape) < pick([0, 0.1])] = np.nan
    names = pick([["a", "b"], ["type 1", "type, 2"], ["1", "0"], ["é", 'a "b"', "-1"]])
    labels = generator.permutation(np.resize(names, shape[0])).tolist()
    table = pd.DataFrame(values).add_prefix(pick(["g", "10", "µ "]))
    genes = list(table.columns)
    table.insert(pick([0, 1, shape[1]]), "class", labels)
    table = table.add_prefix("s", axis=0) if pick([True, False]) else table
    transposed = pick([True, False])
    text = (table.T if transposed else table).to_csv(
        sep=pick(",;\t"),
        decimal="." if transposed else pick(".,"),
        index=transposed or pick([True, False]),
        na_rep=pick(["", "NA", "?"]),
        quoting=pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=pick(["\n", "\r\n"]),
    )
    text = pick(["", "A title\n\n"]) + text
    dataset = read(saved(tmp_path, text.encode(pick(["utf-8", "utf-8-sig", "cp1252", "utf-16"]))))
    np.testing.assert_array_equal(dataset.values, values.T)
    assert (dataset.genes, labels_of(dataset)) == (genes, labels)


def mangled(text, generator):
    for _ in range(generator.randint(0, 4)):
        start = generator.randrange(len(text) + 1)
        end = start + generator.choice([0, 0, 1, 1, 5, 40, 1000])
        text = text[:start] + generator.choice(PIECES) + text[end:]
    return text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_mangled_file_gives_a_sound_dataset_or_a_refusal(tmp_path, name, cases=200):
    generator = random.Random(name)
    unlabelled = saved(tmp_path, GENES_IN_ROWS, "genes.tsv")
    loaded = 0
    for _ in range(cases):
        path = saved(tmp_path, mangled(FILES[name], generator), name)
        keys = generator.choice(KEYS)
        if generator.random() < 0.3:
            path, keys = unlabelled, keys | {"labels_file": path}
        with contextlib.suppress(InputError):
            dataset = read(path, **keys)
            assert dataset.values.shape == (len(set(dataset.genes)), len(set(dataset.samples)))
            assert len(dataset.outcome) == len(dataset.samples) >= 1
            assert not np.isinf(dataset.values).any()
            loaded += 1
    assert loaded
