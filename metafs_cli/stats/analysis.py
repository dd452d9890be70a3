"""The analysis of one experiment. Each part is computed once, when it is first needed."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import combinations, compress
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.core.errors import InputError
from metafs_cli.core.records import DatasetRecord, Trial
from metafs_cli.core.task import Metric, task_named
from metafs_cli.stats.cohorts import heldout_of
from metafs_cli.stats.comparisons import Comparison, Correction, compare
from metafs_cli.stats.genes import GeneChoices
from metafs_cli.stats.heldout import Estimate, Fold, Heldout
from metafs_cli.stats.measures import (
    BIASED_MEASURE,
    Measure,
    choose_measures,
    is_score,
    match,
    metric_of,
)
from metafs_cli.stats.rankings import Ranking, rank
from metafs_cli.stats.scores import Scores, tabulate
from metafs_cli.stats.sweeps import picked_cells, sweeps_of
from metafs_cli.store.reader import StoredExperiment

State = Literal["finished", "partial", "running"]
TrialGroups = dict[tuple[str, str], list[Trial]]
"""The trials of each dataset and optimizer, in run order. A pair without trials is absent."""


class Options(NamedTuple):
    control: str | None = None
    """The optimizer that the others are tested against. The default is the first."""
    alpha: float = 0.05
    measures: Sequence[str] = ()
    minimize: bool | None = None
    datasets: Sequence[str] = ()
    """If `datasets` or `optimizers` are given, only that part of the results is analysed."""
    optimizers: Sequence[str] = ()


DEFAULTS = Options()


class Analysis:
    """The tests and ranks that need only scores. The runs are assumed to be independent."""

    def __init__(self, source: Path, scores: Scores, options: Options = DEFAULTS) -> None:
        self.source, self.name, self.scores, self.alpha = source, source.name, scores, options.alpha
        if not 0 < self.alpha < 1:
            raise InputError(
                f"--alpha is {self.alpha:g}. Give a level between 0 and 1, such as 0.05."
            )
        self.optimizers = scores.optimizers
        self.datasets = scores.datasets
        """The datasets that have results."""
        self.has_genes = False
        self.is_part = bool(options.datasets or options.optimizers)
        control = self.optimizers[0] if options.control is None else options.control
        self.control = match(str(source), "--control", control, self.optimizers)
        self.measures: list[Measure] = []
        if columns := list(scores.grids):
            self.measures = choose_measures(
                str(source), columns, options.measures, options.minimize
            )
        self.comparisons = cache(self._comparisons)
        self.across_datasets = cache(self._across_datasets)
        self.run_ranking = cache(self._run_ranking)
        self.dataset_rankings = cache(self._dataset_rankings)

    def measure(self, name: str) -> Measure:
        return next((known for known in self.measures if known.name == name), Measure.named(name))

    def measured(self, measure: Measure) -> list[str]:
        """The datasets that have a value of this measure."""
        return list(self.scores.grids.get(measure.name, {}))

    def shares_rows(self, measure: Measure) -> bool:
        """Whether the measure's runs are tested on the same patients, and so are dependent."""
        return False

    def shared_patients(self, datasets: Sequence[str]) -> list[tuple[str, str]]:
        """The pairs among these datasets that are known to have patients in common."""
        return []

    def distinct(self, datasets: Sequence[str]) -> list[list[str]]:
        """Group the datasets that hold the same data. A group is one block of a test."""
        return [[dataset] for dataset in datasets]

    def has_winner(self, measure: Measure) -> bool:
        """Whether a difference in this measure can show that one optimizer is better."""
        return measure.name != BIASED_MEASURE

    def block_means(self, means: Floats, datasets: Sequence[str]) -> Floats:
        """Average the columns, one for each dataset, within each of the `distinct` groups."""
        places = [[datasets.index(name) for name in group] for group in self.distinct(datasets)]
        return np.column_stack([means[:, own].mean(1) for own in places])

    def _comparisons(self, dataset: str, measure: Measure) -> dict[str, Comparison]:
        """Test the control against each other optimizer. The result is empty without values."""
        if dataset not in self.measured(measure):
            return {}
        merits = self.run_merits(dataset, measure)
        return compare(merits, self.control, self.alpha, self.correction(dataset, measure))

    def _across_datasets(self, measure: Measure) -> dict[str, dict[str, Comparison]]:
        """Run the same tests on the datasets' means, for each metric that datasets share."""
        correction = None if self.has_winner(measure) else _no_verdict
        return {
            metric: compare(means, self.control, self.alpha, correction)
            for metric, means in self._dataset_merits(measure).items()
            if len(means[self.control]) > 1
        }

    def _run_ranking(self, dataset: str, measure: Measure) -> Ranking | None:
        if dataset not in self.measured(measure):
            return None
        merits = self.run_merits(dataset, measure)
        return rank("runs", dataset, merits, self.alpha, not self.shares_rows(measure))

    def _dataset_rankings(self, measure: Measure) -> dict[str, Ranking]:
        """A ranking over the datasets of each metric."""
        return {
            metric: rank("datasets", metric, means, self.alpha)
            for metric, means in self._dataset_merits(measure).items()
        }

    def _dataset_merits(self, measure: Measure) -> dict[str, dict[str, Floats]]:
        return {
            metric: self._merits(
                measure,
                metric,
                self.block_means(self.scores.statistic(measure, datasets), datasets),
            )
            for metric, datasets in self.scores.families(measure.name).items()
        }

    def run_merits(self, dataset: str, measure: Measure) -> dict[str, Floats]:
        grid = self.scores.grids[measure.name][dataset]
        return self._merits(measure, self.scores.metrics[dataset], grid)

    def _merits(self, measure: Measure, metric: str, grid: Floats) -> dict[str, Floats]:
        """Return each optimizer's row of the grid, with the sign that makes higher better."""
        merits = -grid if measure.is_minimized(metric) else grid
        return dict(zip(self.optimizers, merits, strict=True))

    def correction(self, dataset: str, measure: Measure) -> Correction | None:
        return None


class ExperimentAnalysis(Analysis):
    """An analysis that also has the trials, with their held-out predictions and their genes."""

    def __init__(self, experiment: StoredExperiment, options: Options = DEFAULTS) -> None:
        self.experiment, self.manifest = experiment, experiment.manifest
        self.records: dict[str, DatasetRecord] = {d.name: d for d in self.manifest.datasets}
        order = {name: place for place, name in enumerate(self.records)}
        trials = sorted(experiment.trials, key=lambda trial: order[trial.dataset])
        labels = [record.label for record in self.manifest.optimizers]
        scores = tabulate([trial.row() for trial in trials], labels)
        self.sweeps = sweeps_of(self.manifest.optimizers, scores)
        named = {options.control, *options.optimizers}
        if any(list(sweep.cells) == labels for sweep in self.sweeps.values()):
            # If the experiment has nothing but one sweep, its cells are compared.
            named.update(labels)
        self.picked = picked_cells(self.sweeps, named)
        """The best cell of each sweep. It represents the other cells, which only `sweeps` holds."""
        hidden = {cell for sweep in self.sweeps.values() for cell in sweep.cells}
        hidden -= {*named, *self.picked.values()}
        for record in self.manifest.optimizers:
            if (name := record.sweep_of) and name == options.control and name not in labels:
                best = self.sweeps[name].best if name in self.sweeps else record.label
                options = options._replace(control=best)
        shown = {*labels} - (hidden - {options.control})
        super().__init__(experiment.folder, scores.only(self.records, shown), options)
        self.name = self.manifest.experiment.name
        self.has_genes = all(record.has_genes for record in self.records.values())
        self.trials = _grouped(trial for trial in trials if trial.optimizer in self.optimizers)
        self.classifier_trials = _grouped(experiment.classifiers)
        self.all_genes_labels = [r.label for r in self.manifest.optimizers if r.name == "all"]
        self.holds_out = self.manifest.experiment.validation == "heldout"
        self.headline = Measure.named("heldout_score" if self.holds_out else "search_score")
        """The measure by which leaderboards are sorted."""
        self.folds_under = cache(self._folds_under)
        self.estimate = cache(self._estimate)
        self.estimates_under = cache(self._estimates_under)

    @property
    def progress(self) -> tuple[int, int]:
        """The numbers of finished and of planned trials, including the classifier table's."""
        experiment, manifest = self.experiment, self.manifest
        return (
            len(experiment.trials) + len(experiment.classifiers),
            len(manifest.trials) + len(manifest.classifiers),
        )

    @property
    def state(self) -> State:
        finished, planned = self.progress
        if finished == planned:
            return "finished"
        return "running" if self.experiment.running else "partial"

    def metric(self, dataset: str) -> Metric[Any]:
        """Return the metric that the dataset's searches optimised."""
        record = self.records[dataset]
        return task_named(record.task).metric(record.settings["fitness"]["metric"])

    @cached_property
    def heldout(self) -> dict[str, Heldout]:
        """Each dataset's held-out samples. It is empty with `validation: none`."""
        folds = self.manifest.experiment.runs_per_repeat
        records = self.records if self.holds_out else {}
        return {name: heldout_of(record, folds) for name, record in records.items()}

    @property
    def folds(self) -> dict[tuple[str, str], list[Fold]]:
        """The held-out predictions of each dataset and optimizer."""
        return self.folds_under(None)

    @property
    def estimates(self) -> dict[tuple[str, str], Estimate]:
        """The held-out score of each dataset and optimizer that has one."""
        return self.estimates_under(None)

    @property
    def heldout_models(self) -> list[str]:
        return list(dict.fromkeys(m for each in self.records.values() for m in each.heldout_models))

    def _folds_under(self, model: str | None) -> dict[tuple[str, str], list[Fold]]:
        """Return `folds` for one of the `heldout_models`, or for the experiment's own model."""
        return {
            key: self.heldout[key[0]].folds([t.under(model) for t in trials] if model else trials)
            for key, trials in self.trials.items()
            if self.holds_out and model in (None, *self.records[key[0]].heldout_models)
        }

    def _estimate(
        self, dataset: str, optimizer: str, metric: Metric[Any], model: str | None
    ) -> Estimate | None:
        return self.heldout[dataset].estimate(self.folds_under(model)[dataset, optimizer], metric)

    def _estimates_under(self, model: str | None) -> dict[tuple[str, str], Estimate]:
        return {
            key: estimate
            for key in self.folds_under(model)
            if (estimate := self.estimate(*key, self.metric(key[0]), model))
        }

    @cached_property
    def genes(self) -> dict[tuple[str, str], GeneChoices]:
        """The genes of each dataset and optimizer, except the baseline that keeps every gene."""
        return {
            key: GeneChoices(trials, self.records[key[0]].symbols)
            for key, trials in self.trials.items()
            if key[1] not in self.all_genes_labels
        }

    def headline_score(self, trials: Sequence[Trial], metric: Metric[Any]) -> float | None:
        """Return the trials' pooled held-out score, or their search score without a hold-out."""
        if self.holds_out:
            heldout, key = self.heldout[trials[0].dataset], (trials[0].dataset, trials[0].optimizer)
            known = trials is self.trials.get(key)
            return heldout.score(self.folds[key] if known else heldout.folds(trials), metric)
        scores = [s for t in trials if (s := t.scores.get(f"search_{metric.name}")) is not None]
        return fmean(scores) if scores else None

    def shares_rows(self, measure: Measure) -> bool:
        return measure.heldout

    def shared_patients(self, datasets: Sequence[str]) -> list[tuple[str, str]]:
        return [
            (one.name, other.name)
            for one, other in combinations(map(self.records.__getitem__, datasets), 2)
            if one.name in other.shares_patients_with or other.name in one.shares_patients_with
        ]

    def distinct(self, datasets: Sequence[str]) -> list[list[str]]:
        groups: dict[str, list[str]] = {}
        for name in datasets:
            groups.setdefault(self.records[name].content_hash, []).append(name)
        return list(groups.values())

    def has_winner(self, measure: Measure) -> bool:
        return super().has_winner(measure) and (measure.name != "seconds" or not self.foreign_code)

    @property
    def foreign_code(self) -> list[str]:
        """The plug-ins and libraries' optimizers, unless all optimizers come from one source."""
        records = [each for each in self.manifest.optimizers if each.label in self.optimizers]
        mixed = len({record.source_hash for record in records}) > 1
        return [record.label for record in records if mixed and record.source_hash]

    def correction(self, dataset: str, measure: Measure) -> Correction | None:
        if not self.has_winner(measure):
            return _no_verdict
        if not measure.heldout:
            return None
        heldout, folds = self.heldout[dataset], self.folds_under(measure.model)
        metric = self.metric(dataset) if is_score(measure.name) else metric_of(measure.name)

        def corrected_p(optimizer: str, paired: Mask, gaps: Floats) -> float | None:
            runs = set(compress(self.scores.runs[dataset], paired))
            first, second = (
                [f for f in folds[dataset, label] if f.trial and f.trial.run in runs]
                for label in (self.control, optimizer)
            )
            if (
                heldout.external
                and metric
                and (found := heldout.difference(first, second, metric, cautious=True))
            ):
                return found.p
            return heldout.corrected_p(gaps, first)

        return corrected_p


def _no_verdict(*_: object) -> None:
    """A correction that gives no p-value, so that no winner is named."""


def _grouped(trials: Iterable[Trial]) -> TrialGroups:
    groups: TrialGroups = {}
    for trial in trials:
        groups.setdefault((trial.dataset, trial.optimizer), []).append(trial)
    return {key: sorted(group, key=lambda trial: trial.run) for key, group in groups.items()}
