from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from msgspec.structs import replace

from metafs_cli.core.records import Curves, Front
from metafs_cli.report.figures import data, grid, ranks, scores, search
from metafs_cli.report.figures.registry import charts
from metafs_cli.report.figures.selection import figures_of
from metafs_cli.report.figures.style import labels, looks, own_style
from metafs_cli.report.tables.inference import friedman
from metafs_cli.stats.curves import aligned_curves
from metafs_cli.stats.fronts import aligned_fronts
from metafs_cli.tasks.survival.figures import draw_risk_groups, risk_groups
from tests.report.cases import ALL, GOOD, NOISE, ODD_NAMES, SWEEP, analyse
from tests.stats.synthetic import Data, Method

pytestmark = pytest.mark.filterwarnings("error")

OF_ANY_TRIAL = {"genes_against_score", "search_score", "fitness", "n_selected", "means", "classes"}
OF_ANY_TRIAL |= {"fronts"}
CURVES = {"convergence", "diversity", "exploration"}
HELD_OUT = {"heldout", "heldout_score", "heldout_fronts"}


def figures(analysis, *kinds):
    with own_style():
        found = [chart for draw in kinds or [charts] for chart in draw(analysis)]
    return {chart.name: chart.figure for chart in found if not isinstance(chart, str)}


def of_the_task(analysis):
    task = analysis.heldout[analysis.datasets[0]].outcome.task
    return figures_of(task).heldout(analysis, analysis.datasets)


def words(axes):
    return [text.get_text() for text in axes.texts]


def assert_tidy(name, figure):
    """It fits a page, and no text that is drawn leaves it or touches another."""
    drawn = []
    with own_style(), pytest.MonkeyPatch.context() as patch:
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        renderer = FigureCanvasAgg(figure).get_renderer()
        patch.setattr("matplotlib.text.Text.draw", lambda text, _: drawn.append(text))
        figure.draw(renderer)
        drawn = [text for text in drawn if text.get_visible() and text.get_text()]
        boxes = [(t.get_text(), t.get_window_extent(renderer).padded(-2)) for t in drawn]
    assert (figure.get_size_inches() <= (grid.WIDTH, grid.HEIGHT)).all(), name
    assert not any(text.get_parse_math() for text in drawn)
    inside = figure.bbox.contains
    assert [word for word, box in boxes if not (inside(*box.min) and inside(*box.max))] == [], name
    low, high = (np.array([getattr(box, end) for _, box in boxes]) for end in ("min", "max"))
    crossing = np.triu(((low[:, None] < high) & (low < high[:, None])).all(2), 1)
    assert [(boxes[a][0], boxes[b][0]) for a, b in np.argwhere(crossing)] == [], name
    assert all(axes.bbox.width > 0.1 * figure.bbox.width for axes in figure.axes), name
    assert len({(axes.get_xscale(), axes.get_yscale()) for axes in figure.axes}) == 1, name


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ({}, OF_ANY_TRIAL | CURVES | HELD_OUT | {"top_genes", "confusion", "roc"}),
        ({"validation": "none"}, OF_ANY_TRIAL | CURVES | {"top_genes"}),
        (
            {"datasets": [Data(metric="r2")], "runs": 1, "methods": [ALL]},
            OF_ANY_TRIAL | HELD_OUT | {"predicted_against_observed"},
        ),
        ({"keep": lambda _: False, "classifiers": True}, {"classes", "classifiers"}),
        (
            {"datasets": [Data("aml", "c_index", external=True)], "methods": [GOOD, NOISE, ALL]},
            OF_ANY_TRIAL | CURVES | HELD_OUT | {"top_genes", "kaplan_meier", "critical_difference"},
        ),
    ],
)
def test_each_kind_of_experiment_gets_its_figures(case, names):
    assert set(figures(analyse(**case))) == names


def test_a_crowd_of_optimizers_is_split_into_pages():
    datasets = [Data(f"lung_{place}", sizes=(9,) * (place + 2), genes=900) for place in range(7)]
    methods = [Method(f"method-{place}", place / 6, genes=4 + 2 * place**2) for place in range(18)]
    kinds = scores.heldout_beside_search, scores.genes_against_score, ranks.critical_differences
    found = figures(analyse(datasets, methods, runs=3), *kinds)
    titles = [axes.get_title("left") for n in ("heldout", "heldout-2") for axes in found[n].axes]
    assert titles == [each.name for each in datasets]
    for name, figure in found.items():
        assert_tidy(name, figure)


def test_odd_names_fit_and_stay_text_in_a_partial_experiment():
    datasets = [Data("$x$", "r2"), Data("long " * 40, sizes=(5,) * 12), Data("../肺", "c_index")]
    analysis = analyse(
        datasets,
        [*map(Method, ODD_NAMES), *SWEEP],
        runs=3,
        keep=lambda trial: (trial.dataset, trial.optimizer) != ("$x$", "_a"),
    )
    found = figures(analysis)
    for name, figure in found.items():
        assert_tidy(name, figure)
    legend = {text.get_text().strip() for text in found["convergence"].legends[0].texts}
    assert {"<b>&_%=1+1", "$x$", "_a", "LiZiQun", "Ωμέγα"} <= legend
    assert {"means-accuracy", "means-c_index"} <= set(found)


def test_names_that_are_shortened_alike_still_differ():
    assert len(set(labels([f"{'x' * 60}{middle}{'y' * 60}" for middle in "ab"]))) == 2


def test_no_two_optimizers_look_alike():
    styles = list(looks([str(place) for place in range(40)]).values())
    assert len({look.color for look in styles[:8]}) == 8
    assert len({(look.color, look.marker) for look in styles}) == 40


def test_a_colour_stays_with_its_optimizer_when_another_has_no_results():
    found = figures(analyse(keep=lambda trial: trial.optimizer == "noise"))
    own = looks(["good", "noise"])["noise"].color
    for name in ("convergence", "diversity", "genes_against_score", "heldout"):
        assert found[name].axes[0].lines[0].get_color() == own
    for name in ("means", "top_genes"):
        assert to_hex(found[name].axes[0].collections[-1].get_facecolor()[0]) == own


def test_bars_join_exactly_the_pairs_within_the_critical_difference():
    random = np.random.default_rng(0)
    for _ in range(200):
        means, critical = sorted(random.integers(2, 20, 7) / 2), random.integers(1, 12) / 2
        bars = ranks.cliques(means, critical)
        for first, second in combinations(means, 2):
            joined = any(start <= first and second <= end for start, end in bars)
            assert joined == (second - first < critical)


@pytest.mark.parametrize(("size", "datasets", "critical"), [(7, 5, "4.03"), (9, 4, "6.01")])
def test_the_diagram_and_the_means_agree_with_the_tables(size, datasets, critical):
    methods = [Method(f"m{place}", place / 3) for place in range(size)]
    analysis = analyse([Data(f"d{place}") for place in range(datasets)], methods, runs=2)
    found = figures(analysis, ranks.critical_differences, scores.means)
    diagram = found["critical_difference"].axes[0]
    assert f"CD = {critical}" in diagram.get_title("left")
    rows = friedman(analysis).data()[1]
    means = {row[3]: row[5] for row in rows if (row[0], row[2]) == ("datasets", "heldout_score")}
    shown = {frozenset(text.split()) for text in words(diagram)}
    assert shown == {frozenset([label, f"({rank:.2f})"]) for label, rank in means.items()}
    fitness = np.reshape([t.fitness for t in analysis.experiment.trials], (datasets, size, 2))
    assert words(found["means"].axes[1]) == [f"{value:.4f}" for value in fitness.min(2).mean(0)]


def test_confusion_cells_are_shares_of_the_actual_class():
    analysis = analyse([Data(sizes=(40, 15))], [Method("a", 1)])
    trials, labels = analysis.experiment.trials, analysis.records["lung"].cohort.labels
    actual = np.array([labels[row] for trial in trials for row in trial.heldout_rows])
    predicted = np.concatenate([trial.heldout_predictions for trial in trials])
    classes = ["type 0", "type 1"]
    expected = [
        f"{100 * np.mean(predicted[actual == a] == p):.0f}" for a in classes for p in classes
    ]
    assert words(figures(analysis, of_the_task)["confusion"].axes[0]) == expected


@pytest.mark.parametrize("sizes", [(40, 25), (20, 15, 30)])
def test_the_area_under_the_roc_curve_is_the_pooled_auc(sizes):
    analysis = analyse([Data(metric="auc", sizes=sizes)], [Method("a", 1)])
    x, y = figures(analysis, of_the_task)["roc"].axes[0].lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(analysis.estimates["lung", "a"].score, abs=0.003)


def test_fronts_start_where_every_run_has_a_subset_and_no_heldout_score_picks_one():
    first, second = analyse(methods=[GOOD], runs=2).experiment.trials
    first.front = Front([1, 3, 8], [0.5, 0.7, 0.9], [0.6, 0.8, 0.4])
    second.front = Front([2, 5], [0.6, 0.8], [0.5, 0.7])
    sizes, searched = aligned_fronts([first, second], heldout=False)
    assert sizes.tolist() == [2, 3, 5, 8]
    assert searched.tolist() == [[0.5, 0.7, 0.7, 0.9], [0.6, 0.6, 0.8, 0.8]]
    assert aligned_fronts([first, second], heldout=True)[1][0].tolist() == [0.6, 0.8, 0.8, 0.4]


def test_each_sample_is_predicted_once_beside_its_own_value():
    analysis = analyse([Data(metric="r2")], [GOOD])
    values = analysis.records["lung"].cohort.values
    expected = {
        (values[row], predicted)
        for trial in analysis.experiment.trials[:5]
        for row, predicted in zip(trial.heldout_rows, trial.heldout_predictions, strict=True)
    }
    [axes] = figures(analysis, of_the_task)["predicted_against_observed"].axes
    assert sorted(map(tuple, axes.collections[0].get_offsets().tolist())) == sorted(expected)
    [axes] = figures(analysis, data.classes)["classes"].axes
    assert sum(map(int, words(axes))) == 60


@pytest.mark.parametrize("more", [{}, {"external": True}, {"rows_per_patient": 2}])
def test_each_patient_is_in_one_risk_group_once(more):
    analysis = analyse([Data("aml", "c_index", **more)], [GOOD])
    cohort, seen, expected = analysis.records["aml"].cohort, set(), []
    for trial in analysis.experiment.trials:
        trial.median_risk = trial.run / 4
        for row, risk in zip(trial.heldout_rows, trial.heldout_predictions, strict=True):
            patient = cohort.groups[row] if cohort.groups else row
            expected += [cohort.time[row]] * (patient not in seen and risk > trial.median_risk)
            seen.add(patient)
    outcome, high = risk_groups(analysis, ("aml", "good"))
    time, event = outcome.time[high], outcome.event[high]
    assert (len(outcome), sorted(time)) == (60, sorted(expected))
    draw_risk_groups(axes := Figure().add_subplot(), outcome, high, "red")
    times, survival = axes.lines[0].get_xydata()[1:].T
    factors = [1 - event[time == t].sum() / (time >= t).sum() for t in times]
    assert survival == pytest.approx(np.cumprod(factors))


def test_an_empty_risk_group_is_drawn_as_nobody_at_risk():
    analysis = analyse([Data("aml", "c_index")], [GOOD])
    for trial in analysis.experiment.trials:
        trial.median_risk = 99.0
    [axes] = figures(analysis, of_the_task)["kaplan_meier"].axes
    assert axes.get_xticklabels()[0].get_text().split() == ["0", "0", "60"]


def test_curves_of_unequal_runs_are_averaged_where_each_stands():
    first, second = analyse(methods=[GOOD], runs=2).experiment.trials
    trials = [
        replace(first, fitness=1, curves=Curves([10, 20, 30, 40], [4, 3, 2, 1], [2, 4, 2, 1])),
        replace(second, fitness=6, curves=Curves([15, 35], [8, 6], [0, 0])),
    ]
    curves = aligned_curves(trials, by_evaluations=True)
    assert curves.spent.tolist() == [15, 20, 30, 40]
    assert curves.fitness.mean(0).tolist() == [6, 5.5, 5, 3.5]
    assert curves.exploration.tolist() == [[0.5, 1, 0.5, 0.25]]
    assert aligned_curves(trials, by_evaluations=False).fitness.mean(0).tolist() == [6, 4.5, 4, 3.5]


def test_an_iteration_that_the_budget_cut_short_does_not_lower_the_diversity():
    [trial] = analyse(methods=[GOOD], runs=1).experiment.trials
    trial.curves = Curves([10, 20, 30, 31], [4, 3, 2, 1], [0.4, 0.3, 0.3, 0])
    assert aligned_curves([trial], by_evaluations=True).diversity.tolist() == [[0.4, 0.3, 0.3, 0.3]]


def test_a_curve_ends_at_the_answer_and_diversity_is_compared_unscaled():
    analysis = analyse()
    for trial in analysis.trials["lung", "good"]:
        trial.fitness = 0.5  # Its curve follows better subsets, which the method dropped.
        trial.curves.diversity[:] = [0.001] * 6
    found = figures(analysis, search.search_curves)
    assert set(found["convergence"].axes[0].lines[0].get_ydata()) == {0.5}
    local, wide = (line.get_ydata() for line in found["diversity"].axes[0].lines)
    assert (local < wide).all()
    assert [axes.get_title("left") for axes in found["exploration"].axes] == [
        "lung\ngood",
        "lung\nnoise",
    ]
