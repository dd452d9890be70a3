"""Encoding a trial as JSON. In the file, each entry of `scores` is a top-level field."""

from functools import cache
from typing import Any

import msgspec
from msgspec.structs import asdict

from metafs_cli.core.records import Trial
from metafs_cli.core.task import TASK_NAMES, all_tasks, task_named


def encode_trial(trial: Trial) -> bytes:
    fields = asdict(trial)
    scores = fields.pop("scores")
    return msgspec.json.encode(fields | scores)


def decode_trial(content: bytes) -> Trial:
    """Decode a trial. A score that the file lacks, such as the AUC in format 1, is None."""
    stored = _decoder().decode(content)
    if stored.task not in TASK_NAMES:
        raise msgspec.ValidationError(f"its task '{stored.task}' is unknown")
    stored.scores = {name: getattr(stored, name) for name in task_named(stored.task).columns}
    return Trial(**{name: getattr(stored, name) for name in Trial.__struct_fields__})


@cache
def _decoder() -> msgspec.json.Decoder[Any]:
    """It knows the scores of every task, so that one pass over the file finds them."""
    columns = dict.fromkeys(name for task in all_tasks() for name in task.columns)
    fields = [(name, float | None, None) for name in columns]
    return msgspec.json.Decoder(msgspec.defstruct("Stored", fields, bases=(Trial,), kw_only=True))
