"""How one dataset is scored: the file's settings, its entry's overrides and its task's defaults."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from metafs_cli.core.errors import InputError, suggest
from metafs_cli.core.metrics import METRICS
from metafs_cli.core.outcomes import Task
from metafs_cli.core.validation import validated
from metafs_cli.data.preprocess import Preprocess
from metafs_cli.data.resample import Resample
from metafs_cli.experiment.schema import Overridable
from metafs_cli.objectives.base import Model
from metafs_cli.objectives.registry import DEFAULT_MODELS, MODELS


@dataclass(frozen=True)
class Method:
    model: Model
    metric: str
    folds: int
    error_weight: float
    preprocess: Preprocess
    resample: Resample

    def settings(self) -> dict[str, Any]:
        """As an experiment file would spell them out."""
        return {
            "model": {"name": self.model.name, **self.model.model_dump(mode="json")},
            "fitness": {
                "metric": self.metric,
                "folds": self.folds,
                "error_weight": self.error_weight,
            },
            "preprocess": self.preprocess.model_dump(mode="json"),
            "resample": self.resample,
        }


def check_applies(settings: Overridable, tasks: Collection[Task], where: str) -> None:
    """Refuse a value that suits none of the tasks, as it would be ignored."""
    wanted: dict[str, Task] = {}
    if settings.model is not None:
        model = _build_model(settings.model, None, where)
        wanted[f"the model '{model.name}'"] = model.task
    if settings.fitness.metric is not None:
        wanted[f"the metric '{settings.fitness.metric}'"] = _task_of(settings.fitness.metric, where)
    if settings.resample != "none":
        wanted[f"resample: {settings.resample}"] = "classification"
    for what, task in wanted.items():
        if task not in tasks:
            raise InputError(
                f"{where}: {what} is for {task}, but the data is for {next(iter(tasks))}. "
                "Remove it to get the default."
            )


def resolve_method(common: Overridable, own: Overridable, task: Task, where: str) -> Method:
    """Settings at the top of the file hold for the datasets whose task they suit."""
    model = DEFAULT_MODELS[task]()
    if (
        common.model is not None
        and (shared := _build_model(common.model, None, where)).task == task
    ):
        model = shared
    if own.model is not None:
        model = _build_model(own.model, model, where)
        own = own.model_copy(update={"model": {"name": model.name}})
    check_applies(own, [task], where)

    fitness = common.fitness.model_copy(update=own.fitness.model_dump(exclude_unset=True))
    preprocess = common.preprocess.model_copy(update=own.preprocess.model_dump(exclude_unset=True))
    metric = fitness.metric if fitness.metric in METRICS[task] else METRICS[task][0]
    resample = own.resample if "resample" in own.model_fields_set else common.resample
    return Method(
        model,
        str(metric),
        fitness.folds,
        fitness.error_weight,
        preprocess,
        resample if task == "classification" else "none",
    )


def _build_model(keys: dict[str, Any], base: Model | None, where: str) -> Model:
    """Keys without a name adjust the model that would otherwise be used."""
    parameters = dict(keys)
    name = parameters.pop("name", None)
    if name is None:
        defaults = [type(base)] if base else list(DEFAULT_MODELS.values())
        kind = max(defaults, key=lambda model: len(model.model_fields.keys() & parameters.keys()))
    elif str(name).casefold() in MODELS:
        kind = MODELS[str(name).casefold()]
    else:
        raise InputError(f"{where}: unknown model '{name}'. {suggest(name, MODELS)}")
    inherited = base.model_dump() if isinstance(base, kind) else {}
    return validated(kind, inherited | parameters, f"{where}: model '{kind.name}'")


def _task_of(metric: str, where: str) -> Task:
    for task, names in METRICS.items():
        if metric in names:
            return task
    known = [name for names in METRICS.values() for name in names]
    raise InputError(f"{where}: unknown fitness.metric '{metric}'. {suggest(metric, known)}")
