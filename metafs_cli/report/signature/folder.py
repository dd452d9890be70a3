"""The files that `select` adds to an experiment's folder."""

from pathlib import Path
from typing import Any

import msgspec

from metafs_cli.report.formats import as_csv
from metafs_cli.report.signature.page import write_study_report
from metafs_cli.report.signature.tables import genes_table
from metafs_cli.signature.file import SIGNATURE_FILE, encode_signature
from metafs_cli.signature.study import STUDY_REMEDY, Study
from metafs_cli.store.files import remove_own, replace_own
from metafs_cli.store.reader import SIGNATURE, STUDY_FILE


def write_study(study: Study[Any], folder: Path) -> None:
    files = {SIGNATURE: as_csv(genes_table(study)), STUDY_FILE: msgspec.json.encode(study)}
    if study.signature:
        files[SIGNATURE_FILE] = encode_signature(study.signature)
    remove_own(folder, "report")  # It may speak of another external cohort.
    replace_own(folder, "signature", files, STUDY_REMEDY)
    write_study_report(study, folder)
