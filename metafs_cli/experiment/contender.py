"""An optimizer as an experiment lists it: with a label and its parameters."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metafs_cli.core.errors import InputError, located
from metafs_cli.core.records import OptimizerRecord
from metafs_cli.core.validation import validated
from metafs_cli.experiment.document import as_mapping
from metafs_cli.experiment.schema import OptimizerEntry
from metafs_cli.optimizers.base import Optimizer
from metafs_cli.optimizers.plugins import Origin, locate


@dataclass(frozen=True)
class Contender:
    """Plain data, so that it can travel to a worker that has never seen a plug-in's class."""

    label: str
    origin: Origin
    parameters: dict[str, Any]

    def build(self) -> Optimizer:
        return self.origin.load().model_validate(self.parameters)

    def record(self) -> OptimizerRecord:
        optimizer = self.build()
        return OptimizerRecord(
            label=self.label,
            name=self.origin.name,
            title=(optimizer.__doc__ or self.origin.name).strip().split("\n")[0].removesuffix("."),
            citation=optimizer.citation,
            baseline=optimizer.baseline,
            parameters=optimizer.model_dump(mode="json", by_alias=True),
            source_hash=self.origin.source_hash,
        )


def read_contender(entry: object, folder: Path, where: str) -> Contender:
    keys = as_mapping(entry)
    if not isinstance(keys, dict) or "name" not in keys:
        raise InputError(f"{where}: expected an optimizer's name, or as in {{name: pso, c1: 2}}.")
    common = {key: keys[key] for key in OptimizerEntry.model_fields if key in keys}
    named = validated(OptimizerEntry, common, where)
    with located(where):
        origin = locate(named.name.strip(), folder)
        kind = origin.load()
    parameters = {key: value for key, value in keys.items() if key not in common}
    validated(kind, parameters, f"{where} ({origin.name})", also=OptimizerEntry.model_fields)
    return Contender(named.label or origin.name, origin, parameters)
