"""From the paths that a user gives to analyses."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from metafs_cli.core.errors import InputError
from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis, Options
from metafs_cli.stats.measures import find
from metafs_cli.store.reader import MANIFEST, find_experiments, open_experiment


def open_path(path: Path, options: Options) -> Mapping[str, Analysis]:
    """Experiments, or another tool's CSV."""
    if not path.exists():
        raise InputError(f"{path}: no such folder or file. Give an experiment's folder, or a CSV.")
    if path.is_dir():
        return open_analyses([path], options)
    if path.name == "results.csv" and (path.parent / MANIFEST).is_file():
        # Its runs are not independent, and only the folder holds what corrects for that.
        return open_analyses([path.parent], options)
    from metafs_cli.stats.long_form import read_long_form  # The data readers are slow to import.

    return {path.name: Analysis(path, read_long_form(path, options.measures), options)}


def open_analyses(paths: Sequence[Path], options: Options) -> dict[str, ExperimentAnalysis]:
    """Each experiment under these paths, by its name or, where names repeat, by its folder.

    One that lacks the control keeps its first optimizer, as long as another one has it.
    """
    folders = {folder.resolve(): folder for path in paths for folder in find_experiments(path)}
    experiments = [open_experiment(folder) for folder in folders.values()]
    lacking = [
        not find(options.control or "", [record.label for record in each.manifest.optimizers])
        for each in experiments
    ]
    own_control = options if all(lacking) else options._replace(control=None)
    analyses = [
        ExperimentAnalysis(experiment, own_control if lacks else options)
        for experiment, lacks in zip(experiments, lacking, strict=True)
    ]
    names = [analysis.name for analysis in analyses]
    if len(set(names)) < len(names):
        names = [folder.name for folder in folders]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in folders.values()]
    return dict(zip(names, analyses, strict=True))
