"""What `predict` and the estimators do with files that are damaged, shifted or very long."""

import copy
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metafs_cli import InputError, SignatureClassifier, SignatureRegressor, load_signature
from metafs_cli.data import long_files
from tests.signature.cohorts import TASKS, cohort, genes_of, on_another_platform
from tests.signature.test_predict import attempt, predict
from tests.stats.commands import metafs

NEW_IN_FORMAT_2 = ("tie_shares", "covariate_ranges", "outcome_range", "class_profile")


def as_format(version):
    keys = json.loads(Path("signature.json").read_text())
    if version == 1:
        keys = {key: own for key, own in keys.items() if key not in NEW_IN_FORMAT_2}
    Path("signature.json").write_text(json.dumps(keys | {"format_version": version}))


def with_covariates(samples, seed):
    rng = np.random.default_rng(seed)
    table = cohort("regression", samples, seed=seed)
    return table.assign(weight=rng.normal(75, 11, samples), site=rng.choice(["a", "b"], samples))


@pytest.fixture(scope="module")
def clinical():
    table = with_covariates(90, 0)
    model = SignatureRegressor(max_features=3, covariates=["weight", "site"], random_state=0)
    return model.fit(table.drop(columns=["id", "y"]), table.y)


@pytest.mark.parametrize("is_panel", [False, True])
def test_unlogged_values_are_logged(capsys, fitted, is_panel):
    genes, new = list(fitted().get_feature_names_out()), cohort(samples=45, seed=1)
    new = new[["id", *genes]] if is_panel else new
    raw = new.assign(**2 ** genes_of(new))
    assert "unlogged" in attempt(capsys, raw).err
    for rows in (slice(None), slice(1)):
        pd.testing.assert_frame_equal(predict(capsys, raw[rows]), predict(capsys, new[rows]))


def test_an_unlogged_panel_of_another_laboratory(capsys, fitted):
    new = cohort(samples=90, seed=1)[["id", *fitted().get_feature_names_out()]]
    found = predict(capsys, new.assign(**2 ** (genes_of(new) + 5)))
    pd.testing.assert_frame_equal(found, predict(capsys, new, "--align", "cohort"))


@pytest.mark.parametrize("version", [1, 2])
def test_covariates_in_other_units_or_without_values(capsys, clinical, version):
    clinical.save(".")
    as_format(version)
    new = with_covariates(40, 1)
    assert attempt(capsys, new).err == ""
    for factor, size in ((2.2, 40), (1000, 1), (1 / 6.35, 12)):
        refused = attempt(capsys, new.assign(weight=new.weight * factor)[:size])
        assert "'weight' seems to be in another unit" in refused.err
    for name in ("weight", "site"):
        assert (
            f"no value of the covariate '{name}'" in attempt(capsys, new.assign(**{name: ""})).err
        )
    new.loc[3, "weight"], new.loc[5, "site"] = 75_000, ""
    done = attempt(capsys, new)
    assert done.status == 0 and "patient-1-3" in done.err and "patient-1-5" in done.err


@pytest.mark.parametrize("version", [1, 2])
def test_a_dead_gene_is_refused_but_a_rare_mutation_is_not(capsys, version):
    table = cohort(samples=150)
    flag = (table["class"] == "case") & (np.arange(150) % 4 == 0)
    X = genes_of(table).iloc[:, [0, 1, 9]].assign(mutation=1.0 * flag)
    SignatureClassifier("all", random_state=0).fit(X, table["class"]).save(".")
    as_format(version)
    model = load_signature(".")
    assert "mutation" in model.get_feature_names_out()
    assert len(model.predict(X[~flag][:15])) == 15
    with pytest.raises(InputError, match="same value of 'g1'"):
        model.predict(X[:6].assign(g1=0.0))
    if version == 2:  # Only the share of ties shows that a constant at the mean is implausible.
        done = attempt(capsys, X[:20].assign(g1=X.g1.mean()))
        assert done.status == 2 and "same value of 'g1'" in " ".join(done.err.split())


@pytest.mark.parametrize("align", ["auto", "cohort", "none"])
@pytest.mark.parametrize("is_shifted", [False, True])
def test_failed_samples_change_no_other_prediction(capsys, fitted, align, is_shifted):
    fitted()
    new = cohort(samples=40, seed=1)
    new = on_another_platform(new) if is_shifted else new
    failed, noise = new[:7].copy(), np.random.default_rng(0).normal(-9, 0.4, (7, 60))
    noise[0] = 0
    failed[genes_of(new).columns], failed["id"] = noise, [f"well {n}" for n in range(7)]
    both = pd.concat([new[:9], failed, new[9:]])
    said = " ".join(attempt(capsys, both, "--align", align).err.split())
    assert "7 samples" in said and all(name in said for name in failed.id)
    found, expected = (predict(capsys, own, "--align", align) for own in (both, new))
    pd.testing.assert_frame_equal(found.drop(failed.id), expected, check_exact=True)


def test_one_failed_sample_beside_one_sound_sample(capsys, fitted):
    fitted()
    new = cohort(samples=2, seed=1)
    new.loc[1, genes_of(new).columns] -= 7
    pd.testing.assert_frame_equal(predict(capsys, new)[:1], predict(capsys, new[:1]))


def test_prevalence_changes_probabilities_by_bayes_rule(capsys, fitted):
    fitted()
    new, share = cohort(effect=0.6, seed=1), (cohort()["class"] == "case").mean()
    usual, rare = predict(capsys, new), predict(capsys, new, "--prevalence", 0.02)
    odds = usual.p_case / usual.p_control * (0.02 / 0.98) / (share / (1 - share))
    np.testing.assert_allclose(rare.p_case, odds / (1 + odds))
    assert list(rare.predicted) == list(usual.predicted)
    other_side = predict(capsys, new, "--positive", "control", "--prevalence", 0.98)
    pd.testing.assert_frame_equal(other_side, rare)
    in_python = load_signature(".", prevalence=0.02).predict_proba(genes_of(new))
    np.testing.assert_allclose(in_python[:, 0], rare.p_case)
    fitted("regression")
    assert "two classes" in attempt(capsys, new, "--prevalence", 0.5).err


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("label", "prevalence"), [("case", 1), ("control", 0)])
def test_a_shifted_file_of_one_class_needs_its_prevalence(
    capsys, fitted, version, label, prevalence
):
    fitted()
    as_format(version)
    new = cohort(samples=150, seed=1)
    new = new.assign(**1.3 * genes_of(new) + 2)
    assert attempt(capsys, new).status == 0
    new = new[new["class"] == label]
    refused = attempt(capsys, new)
    assert refused.status == 2 and "--prevalence" in refused.err
    assert (predict(capsys, new, "--prevalence", prevalence).predicted == label).mean() > 0.9


def edits(node, path=()):
    """Yield the place of every value, with each of some replacements. ... removes the value."""
    if path:
        yield from ((path, new) for new in (..., None, 0, 1e300, "x", []))
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 1)):
            yield from edits(node[key], (*path, key))


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("task", TASKS)
def test_no_edit_of_a_signature_ends_in_a_traceback(fitted, clinical, task):
    (clinical if task == "regression" else fitted(task)).save(".")
    original = json.loads(Path("signature.json").read_text())
    new, refused = with_covariates(12, 1).drop(columns=["id", "y"]), 0
    for path, value in edits(original):
        node = keys = copy.deepcopy(original)
        for key in path[:-1]:
            node = node[key]
        if value is ...:
            del node[path[-1]]
        else:
            node[path[-1]] = value
        Path("edited.json").write_text(json.dumps(keys))
        try:
            model = load_signature("edited.json", align="auto")
            if task != "classification":
                assert np.isfinite(model.predict(new)).all(), (path, value)
            else:
                assert np.isfinite(model.predict_proba(new)).all(), (path, value)
        except InputError as error:
            refused += "edited.json" in str(error)
            assert str(error).startswith(("edited.json", "X")), (path, value)
    assert refused > 200


@pytest.fixture
def short_parts(monkeypatch):
    def shorten():
        monkeypatch.setattr(long_files, "MAX_SAMPLES", 150)
        monkeypatch.setattr(long_files, "PART_BYTES", 1)

    return shorten


@pytest.mark.parametrize("layout", ["names", "repeated names", "no names", "index", "title"])
def test_a_file_in_parts_gives_what_it_gives_at_once(capsys, fitted, short_parts, layout):
    fitted()
    new = on_another_platform(cohort(samples=437, seed=1))
    new.loc[250, genes_of(new).columns], new.loc[333, "g0"] = -20.0, np.nan
    new = new.assign(id=new.id.str[:11] + "\n") if layout == "repeated names" else new
    new = new.drop(columns="id") if layout in ("no names", "index") else new
    text = "Export of 3 May\n" * (layout == "title") + new.to_csv(index=layout == "index")
    Path("new.csv.gz").write_bytes(gzip.compress(text.encode()))
    whole = metafs(capsys, "predict", ".", "new.csv.gz")
    short_parts()
    parted = metafs(capsys, "predict", ".", "new.csv.gz")
    assert whole.status == 0 and (parted.out, parted.err) == (whole.out, whole.err)


@pytest.mark.parametrize(
    "case",
    ["plain", "R", "semicolons", "comma in a name", "gaps", "code", "total", "ragged", "word"],
)
@pytest.mark.parametrize("is_long", [True, False])
def test_the_needed_columns_give_what_all_give(
    capsys, monkeypatch, fitted, short_parts, case, is_long
):
    fitted()
    new = on_another_platform(cohort(samples=437, seed=1)).round(3)
    genes = genes_of(new).columns
    new = new.join(pd.DataFrame(np.arange(437 * 90).reshape(437, -1) / 8).add_prefix("other"))
    new = new.astype({"g1": object})
    if case == "gaps":
        new.loc[250, genes], new.loc[380, new.columns.drop("id")] = np.nan, np.nan
    changes = {"comma in a name": ("id", "a, b"), "code": ("g1", -999), "word": ("g1", "oops")}
    if change := (changes | {"total": ("id", "Total")}).get(case):
        new.loc[436, change[0]] = change[1]
    options = {"R": {"quoting": 2, "index": True, "index_label": False}}
    options["semicolons"] = {"sep": ";", "decimal": ","}
    text = new.infer_objects().to_csv(**{"index": False} | options.get(case, {})).rstrip()
    Path("new.csv").write_text(text + ",1" * (case == "ragged"))
    whole = metafs(capsys, "predict", ".", "new.csv")
    if is_long:
        short_parts()
    monkeypatch.setattr(long_files, "LARGE_BYTES", 1000)
    monkeypatch.setattr(long_files, "LARGE_ROWS", 100)
    widths, measure = [], long_files.measurements_of
    monkeypatch.setattr(
        long_files, "measurements_of", lambda t, *a: widths.append(len(t.names)) or measure(t, *a)
    )
    parted = metafs(capsys, "predict", ".", "new.csv")
    assert whole.status == 2 * (case in ("ragged", "word"))
    assert (parted.status, parted.out, parted.err) == (whole.status, whole.out, whole.err)
    is_read_whole = whole.status or (not is_long and case in ("comma in a name", "gaps", "code"))
    assert is_read_whole or min(widths) < 70


@pytest.mark.parametrize("kind", ["shifted", "unlogged", "counts"])
def test_a_wide_file_is_judged_and_aligned_on_all_its_rows(capsys, monkeypatch, fitted, kind):
    fitted()
    new = cohort(samples=640, seed=2)
    other = pd.DataFrame(np.random.default_rng(1).normal(8, 2, (640, 120))).add_prefix("other")
    values = genes_of(new).join(other)
    values = {"shifted": values + 3, "unlogged": 2**values, "counts": (2**values).round()}[kind]
    new[["id"]].join(values).to_csv("new.csv", index=False)
    whole = metafs(capsys, "predict", ".", "new.csv", "--save-aligned", "whole.json")
    monkeypatch.setattr(long_files, "LARGE_BYTES", 1000)
    monkeypatch.setattr(long_files, "LARGE_ROWS", 100)
    monkeypatch.setattr(long_files, "_SAMPLE_ROWS", (100, 100))
    wide = metafs(capsys, "predict", ".", "new.csv", "--save-aligned", "wide.json")
    assert whole.status == 0 and wide.out == whole.out
    assert wide.err == whole.err.replace("whole.json", "wide.json")
    assert Path("wide.json").read_text() == Path("whole.json").read_text()


def test_very_many_samples_in_python_are_each_checked(fitted):
    model = fitted()
    new = genes_of(cohort(samples=20_300, seed=1))
    expected = model.predict_proba(new[:20_000])
    new.iloc[20_200] = -20.0
    with pytest.warns(UserWarning, match=r"1 sample \('20201'\), whose measurement"):
        np.testing.assert_array_equal(model.predict_proba(new)[:20_000], expected)


def test_a_late_error_leaves_no_output(capsys, fitted, short_parts):
    fitted()
    short_parts()
    new = cohort(samples=437, seed=1).astype({"g1": object})
    new.loc[420, "g1"] = "oops"
    for options in ((), ("--out", "found.csv")):
        refused = attempt(capsys, new, *options)
        assert (refused.status, refused.out) == (2, "") and "row 422" in refused.err
    assert {path.name for path in Path().iterdir()} == {"new.csv", "signature.json"}


def test_more_samples_than_a_dataset_may_have(capsys, fitted):
    model = fitted()
    new = cohort(samples=20_050, genes=60, seed=1)[["id", *model.get_feature_names_out()]]
    expected = model.predict_proba(new.drop(columns="id"))[:, 0]
    np.testing.assert_array_equal(predict(capsys, new).p_case, expected)
    new.to_parquet("new.parquet")
    assert metafs(capsys, "predict", ".", "new.parquet").out.count("\n") == 20_051


def test_a_large_export_keeps_the_rules_of_its_layout(capsys, monkeypatch, fitted):
    fitted()
    new = cohort(samples=260, seed=3)
    other = pd.DataFrame(np.random.default_rng(1).normal(8, 2, (260, 120))).add_prefix("other")
    values = genes_of(new).join(other).set_axis(new.id)
    rows = {"Panel": ["Oncology"] * values.shape[1], "Assay": list(values)}
    rows["OlinkID"] = [f"OID{number:05}" for number in range(values.shape[1])]
    head = "".join(",".join([name, *cells]) + "\n" for name, cells in rows.items())
    limits = "LOD" + ",1.5" * values.shape[1] + "\n"
    Path("new.csv").write_text(head + values.to_csv(header=False) + limits)
    whole = metafs(capsys, "predict", ".", "new.csv")
    monkeypatch.setattr(long_files, "LARGE_BYTES", 1000)
    monkeypatch.setattr(long_files, "LARGE_ROWS", 100)
    wide = metafs(capsys, "predict", ".", "new.csv")
    assert "Olink wide" in whole.err and (wide.out, wide.err) == (whole.out, whole.err)
