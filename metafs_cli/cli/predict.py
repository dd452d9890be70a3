"""`metafs predict`: what a signature says of new samples."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from metafs_cli.cli.data_options import DataOptions, with_data_options
from metafs_cli.cli.published import read_if_published, scores_as_csv
from metafs_cli.cli.signature_options import (
    Align,
    AllowMissingGenes,
    Like,
    Prevalence,
    SignaturePath,
    check_times,
    file_source,
)
from metafs_cli.core.errors import InputError
from metafs_cli.core.text import printable

_NOT_HERE = (
    "target task time event event_value competing_value time_unit classes genes covariates group "
    "test batch cohort include corrections subgroups reference_genes"
)
_IN_MEMORY = 1 << 24  # Bytes. Longer output waits in a temporary file.


@with_data_options(without=_NOT_HERE.split())  # type: ignore[untyped-decorator]
def predict(
    path: SignaturePath,
    data: DataOptions,
    at: Annotated[
        list[float] | None,
        typer.Option(
            metavar="TIME",
            help="Also predict the survival or incidence at this time, in the unit of the training "
            "times. Repeatable.",
        ),
    ] = None,
    align: Align = "auto",
    like: Like = None,
    prevalence: Prevalence = None,
    allow_missing_genes: AllowMissingGenes = False,
    save_aligned: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False,
            metavar="FILE",
            help="Align these samples, and save the signature on their scale, so that it can score "
            "single samples later.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False,
            metavar="FILE",
            help="The CSV file to write.  [default: standard output]",
        ),
    ] = None,
) -> None:
    """Apply a signature to one or more new samples, and write the predictions as CSV."""
    from metafs_cli.cli.console import notify
    from metafs_cli.core.decisions import as_notices
    from metafs_cli.core.task import task_named
    from metafs_cli.signature.file import encode_signature, read_signature, signature_path
    from metafs_cli.signature.new_platform import on_new_platform
    from metafs_cli.signature.new_samples import adapt, read_samples
    from metafs_cli.store.files import csv_lines, write_atomically

    source = file_source(data)
    if source.has_cohorts:
        raise InputError("predict takes one cohort at a time. Give one file, or use --keep.")
    if out:
        _refuse_other_files(out, [signature_path(path), *source.files()])
    options = {"at": at or None, "align": align, "like": like, "prevalence": prevalence}
    if table := read_if_published(
        path, data, positive=source.positive, save_aligned=save_aligned, **options
    ):
        with _output(out) as file:
            file.write(scores_as_csv(table, data, allow_missing_genes))
        return
    signature = read_signature(path).with_positive(source.positive)
    signature = signature.allowing_missing_genes(allow_missing_genes)
    check_times(task_named(signature.task), at or [])
    if save_aligned:
        _check_saving(save_aligned, align, out)
        align = "cohort"
    samples, long = read_samples(signature, source, align)
    parts = long.parts if long else None
    adapted = adapt(signature, samples, align, prevalence, like=like, parts=parts)
    moved = on_new_platform(adapted) if save_aligned else None
    needs_all_genes = adapted.signature.preprocessing.normalization.needs_all_genes
    with _output(out) as file:
        for number, part in enumerate(parts(needs_all_genes) if parts else [samples]):
            if long:
                adapted.sample_warnings.add(part)
            scores = adapted.signature.scores(part)
            columns = {"id": part.samples} | adapted.signature.link.columns(scores, at or [])
            file.write(csv_lines([list(columns)] if number == 0 else []))
            file.write(csv_lines(zip(*columns.values(), strict=True)))
        for notice in as_notices(samples.name, long.decisions if long else ()) + adapted.notices:
            notify(notice, "yellow")
    if save_aligned and moved:
        save_aligned.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(save_aligned, encode_signature(moved))
        notify(f"The signature for this platform: {save_aligned}")


def _check_saving(file: Path, align: str, out: Path | None) -> None:
    """An earlier alignment is never replaced, because reported predictions may rest on it."""
    if align == "none":
        raise InputError("--save-aligned needs an alignment. Remove --align none.")
    if file.exists():
        raise InputError(f"{file} exists. Give a new file to --save-aligned, or remove that one.")
    if out and out.resolve() == file.resolve():
        raise InputError("--out and --save-aligned name the same file. Give each its own.")


@contextmanager
def _output(out: Path | None) -> Iterator[IO[bytes]]:
    """Yield a file whose content reaches `out`, or standard output, only once it is complete."""
    from metafs_cli.store.files import replacing

    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            yield file
        return
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as held:
        yield held
        held.seek(0)
        if sys.stdout.isatty():
            sys.stdout.writelines(printable(line.decode()) for line in held)
        else:
            shutil.copyfileobj(held, sys.stdout.buffer)
        sys.stdout.flush()


def _refuse_other_files(out: Path, inputs: list[Path]) -> None:
    """Refuse to overwrite any file but one of earlier predictions."""
    if not out.exists():
        return
    if any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"{out} is an input, and metafs would write over it. Give another --out.")
    with out.open("rb") as file:
        first, *rest = file.readline().strip().split(b",")
    ours = (b"predicted", b"p_", b'"p_', b"risk", b"score", b"survival_", b"incidence_")
    if first and not (first == b"id" and rest and all(name.startswith(ours) for name in rest)):
        raise InputError(f"{out} exists, and holds more than predictions. Give another --out.")
