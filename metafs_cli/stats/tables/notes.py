"""The words around tables: what they rest on, and how far they can be trusted."""

from collections.abc import Iterable, Mapping, Sequence

from metafs_cli.core.records import ExperimentRecord
from metafs_cli.core.text import count
from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis
from metafs_cli.stats.comparisons import runs_needed
from metafs_cli.stats.measures import Measure

SEARCH_ONLY = (
    "No rows were held out (validation: none). These are search scores, not estimates for "
    "new patients."
)
BOLD_IS_NO_VERDICT = "Bold marks the best value, not a real difference."


def unique(notes: Iterable[str | None]) -> list[str]:
    return [note for note in dict.fromkeys(notes) if note]


def rule_notes(analysis: Analysis, measures: Sequence[Measure]) -> list[str]:
    """What a verdict on these measures rests on, and what it speaks of."""
    if not isinstance(analysis, ExperimentAnalysis):
        ways = (f"{m.title}: {'lower' if m.minimize else 'higher'}" for m in measures)
        return [f"Runs are taken to be independent. Better is, for {'; '.join(ways)}."]
    notes = []
    if any(measure.heldout for measure in measures):
        tests = unique(
            "a paired bootstrap over the external cohort"
            if analysis.records[dataset].test
            else "the Nadeau-Bengio corrected t-test"
            for dataset in analysis.datasets
        )
        notes.append(
            f"A held-out verdict needs both Wilcoxon's test and {' or '.join(tests)} below "
            f"{analysis.alpha:g}, after Holm's adjustment."
        )
    if searched := [measure.title for measure in measures if not measure.heldout]:
        notes.append(
            f"Tests on {', '.join(searched)} speak of the search on that dataset, "
            "not of new patients."
        )
    return notes


def pairing_notes(analysis: Analysis, measures: Sequence[Measure]) -> list[str]:
    """Where runs are too few for a verdict, or lack a partner."""
    if len(analysis.optimizers) < 2:
        return ["With one optimizer there is nothing to compare."]
    too_few: dict[int, list[str]] = {}
    unpaired: dict[tuple[str, str], int] = {}
    for measure in measures:
        for dataset in analysis.measured(measure):
            tests = analysis.comparisons(dataset, measure).values()
            needed = runs_needed(max(1, sum(test.n > 0 for test in tests)), analysis.alpha)
            for test in tests:
                if test.n < needed:
                    too_few.setdefault(needed, []).append(dataset)
                key = (dataset, test.optimizer)
                unpaired[key] = max(unpaired.get(key, 0), test.unpaired)
    notes = [
        f"Too few paired runs on {', '.join(unique(datasets))}: with fewer than {needed}, a test "
        f"cannot reach alpha = {analysis.alpha:g} here, however large the difference."
        for needed, datasets in too_few.items()
    ]
    if total := sum(unpaired.values()):
        notes.append(f"Left out of the pairs for want of a partner: {count(total, 'run')}.")
    return notes


def family_notes(analysis: Analysis, column: str) -> list[str]:
    """Which datasets a figure over datasets leaves out, and which are not independent."""
    notes = []
    for metric, datasets in analysis.scores.families.items():
        labels, complete = analysis.scores.complete_blocks(column, metric)
        if labels and (lacking := [name for name in datasets if name not in complete]):
            notes.append(f"Left out, as some optimizer has no result there: {', '.join(lacking)}.")
        notes += [
            f"{first} and {second} share patients, so they are not independent evidence."
            for first, second in analysis.shared_patients(complete)
        ]
    return notes


def coverage_notes(analysis: ExperimentAnalysis) -> list[str]:
    """Where the held-out scores rest on less than all patients, tested equally often."""
    uneven, unscored = [], 0
    for (dataset, _), trials in analysis.trials.items():
        if heldout := analysis.heldout.get(dataset):
            pool = heldout.pool
            if any(len(repeat) < pool.runs_per_repeat for repeat in pool.repeats(trials)):
                uneven.append(dataset)
            unscored += sum(trial.heldout_score is None for trial in trials)
    notes = []
    if uneven:
        notes.append(
            f"The runs on {', '.join(unique(uneven))} do not make whole repeats, so some patients "
            "are tested less often than others, or not at all."
        )
    if unscored:
        notes.append(f"{count(unscored, 'held-out fold')} could not be scored.")
    return notes


def left_out_notes(analysis: ExperimentAnalysis) -> list[str]:
    names = analysis.manifest.left_out
    return [f"Left out: {', '.join(names)}."] if names else []


def settings_text(settings: Mapping[str, object], equals: str = "=") -> str:
    return ", ".join(
        f"{key}{equals}{value}" for key, value in settings.items() if value is not None
    )


def budget_text(setup: ExperimentRecord) -> str:
    if setup.budget == "iterations":
        return count(setup.iterations, "iteration")
    return f"a budget of {count(setup.population * (setup.iterations + 1), 'evaluation')}"


def family_name(metric: str) -> str:
    return f"all datasets ({metric})" if metric else "all datasets"
