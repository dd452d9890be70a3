"""Opening an experiment's folder, whether it is finished, partial or still running."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from metafs_cli.core.errors import InputError
from metafs_cli.core.records import FORMAT_VERSION, Manifest, Trial, TrialEntry
from metafs_cli.store.lock import is_busy
from metafs_cli.store.trial_files import decode_trial

MANIFEST = "manifest.json"
REPORT = "report.html"
SIGNATURE = "signature.csv"
STUDY_FILE = "study.json"


class DamagedError(InputError):
    """A stored file is corrupt."""


@dataclass(frozen=True)
class StoredExperiment:
    folder: Path
    manifest: Manifest
    trials: list[Trial]
    """The finished trials, in the manifest's order."""
    classifiers: list[Trial]
    running: bool


class _Versioned(msgspec.Struct):
    format_version: int


def find_experiments(path: Path) -> list[Path]:
    """Return `path` if it is a results folder, or else the results folders directly inside it."""
    if (path / MANIFEST).is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such folder. Give the folder that 'metafs run' wrote.")
    if found := sorted(manifest.parent for manifest in path.glob(f"*/{MANIFEST}")):
        return found
    raise InputError(f"{path}: no experiment here (no {MANIFEST}). Start one with 'metafs run'.")


def open_experiment(folder: Path) -> StoredExperiment:
    running = is_busy(folder)
    manifest = read_manifest(folder)

    def finished(entries: list[TrialEntry]) -> list[Trial]:
        return [trial for entry in entries if (trial := read_trial(folder, entry))]

    return StoredExperiment(
        folder, manifest, finished(manifest.trials), finished(manifest.classifiers), running
    )


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: format version {version} is newer than this metafs reads "
                f"({FORMAT_VERSION}). Upgrade metafs."
            )
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(
            f"{path} is damaged ({error}). 'metafs run' on the experiment's file with --replace "
            "writes it again and keeps the finished trials."
        ) from None


def read_trial(folder: Path, entry: TrialEntry) -> Trial | None:
    """Return the trial, with the entry's dataset name and label, or None if it is unfinished."""
    path = folder / entry.file
    try:
        trial = decode_trial(path.read_bytes())
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        reason = str(error)
    else:
        if trial.key == entry.key:
            trial.dataset, trial.optimizer = entry.dataset, entry.optimizer
            return trial
        reason = "it holds another trial"
    raise DamagedError(
        f"{path} is damaged ({reason}). 'metafs run' on the experiment's file sets it aside "
        "and runs that trial again."
    )
