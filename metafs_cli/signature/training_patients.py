"""Finding a signature's training patients in a validation cohort.

The results folder has the training samples' names, and their standardised values of the
signature's genes. Names alone prove nothing, as two cohorts may both number their samples from 1.
"""

from pathlib import Path
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.errors import located
from metafs_cli.data.assembling.external import without_training_patients
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.inferring.related import patients_in_barcodes
from metafs_cli.data.tables.cells import label_key
from metafs_cli.signature.cohort_scales import on_scale_of
from metafs_cli.signature.model import Signature
from metafs_cli.signature.readings import suitable_readings
from metafs_cli.signature.study import Study, read_study
from metafs_cli.store.reader import STUDY_FILE

# In standard deviations. The folder rounds to 0.01, and a file may have been rounded again.
_TOLERANCES = (0.0051, 0.02, 0.1)
# The largest share of the matches that chance may be expected to give.
_BY_CHANCE, _BY_CHANCE_WITH_NAME = 0.001, 0.02
_COMMON = 0.2  # A value that so many samples share, such as a count of zero, identifies nobody.
_FEWEST_PAIRS = 5
_SAME_PATIENTS = 0.6  # The correlation of values that were processed in two different ways.
_STANDARD_ERRORS = 4


def study_beside(signature: Signature, file: Path) -> Study[Any] | None:
    """Return the study that made the signature, if it is in the same folder."""
    if not (file.parent / STUDY_FILE).is_file():
        return None
    study = read_study(file.parent)
    own = study.signature
    return (
        study if own and own.training.scale_of_genes == signature.training.scale_of_genes else None
    )


def without_patients_of(study: Study[Any], signature: Signature, cohort: Dataset) -> Dataset:
    """Exclude and count the training patients, or refuse a cohort that mostly consists of them."""
    scales = [on_scale_of(signature, each.name) for each in signature.training.cohorts]
    for own in scales or [signature]:
        cohort = _without_patients_of(study, own, cohort)
    return cohort


def _without_patients_of(study: Study[Any], signature: Signature, cohort: Dataset) -> Dataset:
    stored = {gene.index: gene.values for gene in study.genes if gene.values}
    columns = signature.training.columns[: len(signature.genes)]
    is_measured = ~np.isnan(np.fmax.reduce(cohort.values, axis=1))
    genes = [p for p, column in enumerate(columns) if column in stored and is_measured[p]]
    if not genes:
        return cohort
    training, fitted = np.array([stored[columns[g]] for g in genes]), signature.preprocessing
    values = suitable_readings(signature, cohort, "auto").genes
    values = np.where(np.isnan(values), fitted.fill[:, None], values)
    values = ((values - fitted.mean[:, None]) / fitted.deviation[:, None])[genes]

    names = study.internal.cohort.samples
    rows = {label_key(name): row for row, name in enumerate(names)}
    namesakes = np.array([rows.get(label_key(name), -1) for name in cohort.samples])
    found = _copies(training, values, namesakes)
    others = np.where(found, -1, namesakes)
    if _are_same_patients(training, values, others, study.internal.outcome.strata):
        found |= others >= 0
    barcodes = set(filter(None, patients_in_barcodes(list(rows))))
    found |= [own in barcodes for own in patients_in_barcodes(map(label_key, cohort.samples))]
    with located(cohort.name):
        return without_training_patients(cohort, found, "the training data")


def _copies(training: Floats, values: Floats, namesakes: Ints) -> Mask:
    """Return which samples have a training sample's values, more closely than chance allows."""
    from scipy.spatial import KDTree

    n_training, n_new = training.shape[1], values.shape[1]
    _, nearest = KDTree(training.T).query(values.T, p=np.inf, distance_upper_bound=_TOLERANCES[-1])
    found = np.zeros(n_new, np.bool_)
    ordered = np.sort(training, axis=1)
    for tolerance in _TOLERANCES:
        near = [
            own.searchsorted(new + tolerance, "right") - own.searchsorted(new - tolerance)
            for own, new in zip(ordered, values, strict=True)
        ]
        shares = np.maximum(np.subtract(near, 1) / n_training, tolerance / 2)
        chance = np.where(shares < _COMMON, shares, 1).prod(axis=0)
        # A sample with a training sample's name has only one partner that it could match.
        for partners, n_pairs, limit in (
            (nearest, n_training * n_new, _BY_CHANCE),
            (namesakes, np.count_nonzero(namesakes >= 0), _BY_CHANCE_WITH_NAME),
        ):
            gaps = np.abs(training[:, partners % n_training] - values).max(axis=0)
            is_close = (gaps <= tolerance) & (partners >= 0) & (partners < n_training)
            found |= is_close & (chance * n_pairs < limit * np.count_nonzero(is_close))
    return found


def _are_same_patients(training: Floats, values: Floats, namesakes: Ints, strata: Ints) -> bool:
    """Tell whether the samples of equal names are the same ones, processed in another way."""
    new = np.flatnonzero(namesakes >= 0)
    old = namesakes[new]
    if len(new) < _FEWEST_PAIRS:
        return False
    from scipy.stats import rankdata

    # Two files that are both sorted by outcome would be correlated through the outcome alone.
    pairs = rankdata(np.stack([training[:, old], values[:, new]]), axis=2)
    for stratum in np.unique(strata[old]):
        members = strata[old] == stratum
        pairs[:, :, members] -= pairs[:, :, members].mean(axis=2, keepdims=True)
    lengths = np.sqrt((pairs**2).sum(axis=(1, 2)).prod())
    correlation = float(np.vdot(*pairs) / lengths) if lengths else 0.0
    freedom = len(new) - len(np.unique(strata[old]))
    # The genes of a signature are correlated, so each counts as less than one observation.
    error = 1 / np.sqrt(max(freedom, 1) * np.sqrt(len(training)))
    return bool(correlation > max(_SAME_PATIENTS, np.tanh(_STANDARD_ERRORS * error)))
