from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from msgspec.structs import replace

from metafs_cli.core.records import Curves
from metafs_cli.report.figures import lettering
from metafs_cli.report.figures.ranks import cliques
from metafs_cli.report.figures.registry import arrange_figures
from metafs_cli.report.figures.style import looks, own_style
from metafs_cli.stats.curves import mean_curves
from metafs_cli.stats.risk_groups import risk_groups
from metafs_cli.stats.tables.registry import all_tables
from tests.report.cases import ALL, GOOD, NOISE, ODD_NAMES, analyse
from tests.stats.synthetic import Data, Method

pytestmark = pytest.mark.filterwarnings("error")

OF_ANY_TRIAL = {"genes_against_score", "search_score", "fitness", "n_selected", "means", "classes"}
CURVES = {"convergence", "exploration"}
HELD_OUT = {"heldout", "heldout_score"}


def sheets(analysis):
    drawings, _ = arrange_figures(analysis, all_tables(analysis))
    return {drawing.name: drawing.sheet for drawing in drawings}


def words(sheet):
    return [text.get_text() for text in sheet.texts]


def assert_tidy(name, sheet):
    with own_style():
        renderer = FigureCanvasAgg(sheet.figure).get_renderer()
        boxes = [(t.get_text(), t.get_window_extent(renderer).padded(-1)) for t in sheet.texts]
    inside = sheet.figure.bbox.contains
    assert [word for word, box in boxes if not (inside(*box.min) and inside(*box.max))] == [], name
    low, high = (np.array([getattr(box, end) for _, box in boxes]) for end in ("min", "max"))
    crossing = np.triu(((low[:, None] < high) & (low < high[:, None])).all(2), 1)
    assert [(boxes[a][0], boxes[b][0]) for a, b in np.argwhere(crossing)] == [], name
    assert all(panel.axes.bbox.width > 0.1 * sheet.figure.bbox.width for panel in sheet.panels)


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ({}, OF_ANY_TRIAL | CURVES | HELD_OUT | {"top_genes", "confusion"}),
        ({"validation": "none"}, OF_ANY_TRIAL | CURVES | {"top_genes"}),
        ({"runs": 1, "methods": [ALL]}, OF_ANY_TRIAL | HELD_OUT | {"confusion"}),
        ({"keep": lambda _: False, "classifiers": True}, {"classes", "classifiers"}),
        (
            {"datasets": [Data("aml", "c_index", external=True)], "methods": [GOOD, NOISE, ALL]},
            OF_ANY_TRIAL | CURVES | HELD_OUT | {"top_genes", "kaplan_meier", "critical_difference"},
        ),
    ],
)
def test_each_kind_of_experiment_gets_its_figures(case, names):
    found = sheets(analyse(**case))
    assert set(found) == names
    for name, sheet in found.items():
        assert_tidy(name, sheet)


def test_a_crowd_of_optimizers_fits():
    datasets = [Data(f"lung_{place}", sizes=(9,) * (place + 2), genes=900) for place in range(5)]
    methods = [Method(f"method-{place}", place / 6, genes=4 + 2 * place**2) for place in range(18)]
    for name, sheet in sheets(analyse(datasets, methods, runs=3)).items():
        assert_tidy(name, sheet)


def test_odd_names_fit_and_stay_text_in_a_partial_experiment():
    datasets = [Data("$x$"), Data("long " * 40, sizes=(5,) * 12), Data("../肺", "c_index")]
    analysis = analyse(
        datasets,
        list(map(Method, ODD_NAMES)),
        runs=3,
        keep=lambda trial: (trial.dataset, trial.optimizer) != ("$x$", "_a"),
    )
    found = sheets(analysis)
    for name, sheet in found.items():
        assert_tidy(name, sheet)
        assert not any(text.get_parse_math() for text in sheet.texts)
    assert {"<b>&_%=1+1", "$x$", "_a", "LiZiQun", "Ωμέγα"} <= set(words(found["convergence"]))
    assert {"means-accuracy", "means-c_index"} <= set(found)


def test_names_that_are_shortened_alike_still_differ():
    labels = lettering.fit_all([f"{'x' * 60}{middle}{'y' * 60}" for middle in "ab"], 100)
    assert len(set(labels)) == 2
    assert max(map(lettering.width, labels)) <= 100


def test_no_two_optimizers_look_alike():
    styles = list(looks([str(place) for place in range(40)]).values())
    assert len({look.color for look in styles[:8]}) == 8
    assert len({(look.color, look.marker) for look in styles}) == 40


def test_a_colour_stays_with_its_optimizer_when_another_has_no_results():
    found = sheets(analyse(keep=lambda trial: trial.optimizer == "noise"))
    own = looks(["good", "noise"])["noise"].color
    for name in ("convergence", "exploration", "genes_against_score", "heldout"):
        assert found[name].panels[0].axes.lines[0].get_color() == own
    for name in ("means", "top_genes"):
        assert to_hex(found[name].panels[0].axes.collections[0].get_facecolor()[0]) == own


def test_bars_join_exactly_the_pairs_within_the_critical_difference():
    random = np.random.default_rng(0)
    for _ in range(200):
        ranks, critical = sorted(random.integers(2, 20, 7) / 2), random.integers(1, 12) / 2
        bars = cliques(ranks, critical)
        for first, second in combinations(ranks, 2):
            joined = any(start <= first and second <= end for start, end in bars)
            assert joined == (second - first < critical)


@pytest.mark.parametrize(("size", "datasets", "critical"), [(7, 5, "4.03"), (9, 4, "6.01")])
def test_the_diagram_and_the_means_agree_with_the_tables(size, datasets, critical):
    methods = [Method(f"m{place}", place / 3) for place in range(size)]
    analysis = analyse([Data(f"d{place}") for place in range(datasets)], methods, runs=2)
    found = sheets(analysis)
    shown = [text.get_text() for text in found["critical_difference"].panels[0].axes.texts]
    assert f"CD = {critical}" in shown
    _, rows = next(table for table in all_tables(analysis) if table.name == "friedman").data()
    ranks = {row[3]: row[5] for row in rows if (row[0], row[2]) == ("datasets", "heldout_score")}
    assert len(ranks) == size
    assert all(shown[shown.index(label) + 1] == f"{rank:.2f}" for label, rank in ranks.items())
    fitness = np.reshape([t.fitness for t in analysis.experiment.trials], (datasets, size, 2))
    best = [text.get_text() for text in found["means"].panels[1].axes.texts]
    assert best == [f" {value:.4f}" for value in fitness.min(2).mean(0)]


def test_confusion_cells_are_shares_of_the_actual_class():
    analysis = analyse([Data(sizes=(40, 15))], [Method("a", 1)])
    trials, labels = analysis.experiment.trials, analysis.records["lung"].cohort.labels
    actual = np.array([labels[row] for trial in trials for row in trial.heldout_rows])
    predicted = np.concatenate([trial.heldout_predictions for trial in trials])
    classes = ["type 0", "type 1"]
    expected = [
        f"{100 * np.mean(predicted[actual == a] == p):.0f}" for a in classes for p in classes
    ]
    assert [t.get_text() for t in sheets(analysis)["confusion"].panels[0].axes.texts] == expected


@pytest.mark.parametrize("more", [{}, {"external": True}, {"rows_per_patient": 2}])
def test_each_patient_is_in_one_risk_group_once(more):
    analysis = analyse([Data("aml", "c_index", **more)], [GOOD])
    trials = [replace(trial, median_risk=trial.run / 4) for trial in analysis.experiment.trials]
    cohort, seen, high = analysis.records["aml"].cohort, set(), []
    for trial in trials:
        for row, risk in zip(trial.heldout_rows, trial.heldout_predictions, strict=True):
            patient = cohort.groups[row] if cohort.groups else row
            high += [cohort.time[row]] * (patient not in seen and risk > trial.median_risk)
            seen.add(patient)
    groups = risk_groups(analysis.heldout["aml"].pool, trials)
    assert sum(len(group.time) for group in groups) == 60
    assert sorted(groups[1].time) == sorted(high)
    time, event = groups[1]
    times, survival = groups[1].kaplan_meier()
    factors = [1 - event[time == t].sum() / (time >= t).sum() for t in times]
    assert survival == pytest.approx(np.cumprod(factors))


def test_an_empty_risk_group_is_drawn_as_nobody_at_risk():
    analysis = analyse([Data("aml", "c_index")], [GOOD])
    trials = analysis.trials["aml", "good"]
    trials[:] = [replace(trial, median_risk=99.0) for trial in trials]
    at_risk = sheets(analysis)["kaplan_meier"].panels[0].below
    assert (at_risk["High"](0), at_risk["Low"](0)) == ("0", "60")


def test_curves_of_unequal_runs_are_averaged_where_each_stands():
    first, second = analyse(methods=[GOOD], runs=2).experiment.trials
    trials = [
        replace(first, curves=Curves([10, 20, 30, 40], [4, 3, 2, 1], [2, 4, 2, 1])),
        replace(second, curves=Curves([15, 35], [8, 6], [0, 0])),
    ]
    curves = mean_curves(trials, by_evaluations=True)
    assert curves.spent.tolist() == [15, 20, 30, 40]
    assert curves.fitness.tolist() == [6, 5.5, 5, 3.5]
    assert curves.exploration.tolist() == [0.5, 1, 0.5, 0.25]
    assert mean_curves(trials, by_evaluations=False).fitness.tolist() == [6, 4.5, 4, 3.5]
