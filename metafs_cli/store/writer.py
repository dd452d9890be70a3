"""An experiment's folder as its one writer sees it. No trial's file is deleted or overwritten."""

from collections.abc import Iterable
from itertools import count as naturals
from pathlib import Path

import msgspec

from metafs_cli.core.errors import InputError
from metafs_cli.core.records import DatasetRecord, Manifest, TrialEntry
from metafs_cli.core.seeds import digest
from metafs_cli.core.text import count
from metafs_cli.store.changes import describe_changes
from metafs_cli.store.files import PARTIAL, write_atomically
from metafs_cli.store.reader import (
    MANIFEST,
    REPORT,
    SIGNATURE,
    DamagedError,
    read_manifest,
    read_trial,
)
from metafs_cli.store.summaries import SUMMARIES, write_summaries

_STAMP = ".summarised"
_DERIVED = (*SUMMARIES, SIGNATURE, REPORT)


class Folder:
    """Nothing is written before `begin`, so a dry run may use the rest without the lock."""

    def __init__(self, path: Path, *, replace: bool) -> None:
        self.path = path
        self.finished: set[str] = set()
        self.damaged: list[Path] = []
        self._replace = replace
        self._previous: Manifest | None = None
        if (path / MANIFEST).exists():
            try:
                self._previous = read_manifest(path)
            except DamagedError:
                if not replace:
                    raise
                self.damaged.append(path / MANIFEST)
        elif not replace and (found := [name for name in _DERIVED if (path / name).exists()]):
            raise InputError(
                f"{path} holds a {found[0]} but no {MANIFEST}, so it may be someone else's. "
                "Give another --out, or --replace to write over it."
            )

    def remembered(self, names: Iterable[str]) -> dict[str, DatasetRecord]:
        """Those of the datasets that have finished trials here."""
        if self._previous is None:
            return {}
        wanted = set(names)
        entries = (entry for entry in self._previous.trials if entry.dataset in wanted)
        started = {entry.dataset for entry in entries if (self.path / entry.file).exists()}
        return {record.name: record for record in self._previous.datasets if record.name in started}

    def survey(self, manifest: Manifest) -> None:
        """Find what is finished, and refuse a plan that would drop some of it."""
        if self._previous and not self._replace:
            self._refuse_dropping(self._previous, manifest)
        for entry in _entries(manifest):
            try:
                if read_trial(self.path, entry):
                    self.finished.add(entry.key)
            except DamagedError:
                self.damaged.append(self.path / entry.file)

    def begin(self, manifest: Manifest) -> None:
        """Make the folder the manifest's."""
        for name in {entry.file.partition("/")[0] for entry in _entries(manifest)}:
            (self.path / name).mkdir(exist_ok=True)
            for leftover in (self.path / name).glob(f".*{PARTIAL}"):
                leftover.unlink()
        for leftover in self.path.glob(f".*{PARTIAL}"):
            leftover.unlink(missing_ok=True)
        for path in self.damaged:
            aside = (path.with_name(f"{path.name}.damaged{number or ''}") for number in naturals())
            path.rename(next(name for name in aside if not name.exists()))

        previous = self._previous
        if previous and len(self.finished) == len(_entries(manifest)):
            # Nothing will be computed, so the versions on record are still the true ones.
            manifest = msgspec.structs.replace(manifest, versions=previous.versions)
        if manifest != previous:
            if self._replace:  # They would speak of other trials.
                for name in _DERIVED:
                    (self.path / name).unlink(missing_ok=True)
            content = msgspec.json.format(msgspec.json.encode(manifest), indent=1)
            write_atomically(self.path / MANIFEST, content, durable=True)

    def save(self, entry: TrialEntry, record: bytes) -> None:
        write_atomically(self.path / entry.file, record, durable=True)
        self.finished.add(entry.key)

    def summarise(self, manifest: Manifest) -> None:
        """Bring the summaries up to date, unless they are."""
        entries = [entry for entry in manifest.trials if entry.key in self.finished]
        stamp = self.path / _STAMP
        if self.damaged or not stamp.exists() or stamp.read_bytes() != self._state(entries):
            trials = (read_trial(self.path, entry) for entry in entries)
            write_summaries(self.path, manifest, filter(None, trials))
            write_atomically(stamp, self._state(entries))

    def _state(self, entries: list[TrialEntry]) -> bytes:
        files = [self.path / name for name in SUMMARIES]
        marks = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
        return digest([entry.key for entry in entries], marks).encode()

    def _refuse_dropping(self, old: Manifest, new: Manifest) -> None:
        kept = {entry.key for entry in _entries(new)}
        dropped = sum(
            entry.key not in kept and (self.path / entry.file).exists() for entry in _entries(old)
        )
        if dropped:
            raise InputError(
                f"{self.path}: {count(dropped, 'finished trial')} would drop out of the tables, "
                f"because {'; '.join(describe_changes(old, new)) or 'the settings changed'}. "
                "Give another --out, or --replace (which keeps the trials' files)."
            )


def _entries(manifest: Manifest) -> list[TrialEntry]:
    return manifest.trials + manifest.classifiers
