"""All that `select` found, as `study.json` holds it. The report is made from this alone."""

from functools import cached_property
from pathlib import Path
from typing import Any, Generic

import msgspec
from msgspec import Struct

from metafs_cli.core.decisions import Code
from metafs_cli.core.errors import InputError
from metafs_cli.core.records import BatchRecord, CohortRecord, ExperimentRecord, OptimizerRecord
from metafs_cli.core.task import task_named
from metafs_cli.data.preparing.normalize import Normalization
from metafs_cli.linear.link import link_of
from metafs_cli.signature.evaluation import AnyLink, Evaluation, Interval
from metafs_cli.signature.file import Header, signature_from_keys
from metafs_cli.signature.model import Signature
from metafs_cli.store.reader import STUDY_FILE

STUDY_REMEDY = "Give another --out, or move that file."
FORMAT_VERSION = 2


class Gene(Struct, frozen=True):
    name: str
    index: int
    """Its place among the dataset's genes."""
    count: int
    """How many of the held-out runs chose it."""
    coefficients: list[float]
    """One for each of the signature's scores; none if the model is not linear."""
    values: list[float] = []
    """For the heat map: standardised, in each sample. Only the first genes have them."""
    effects: list[float | None] = []
    """Its correlation with the outcome in each of several cohorts. Only the first genes have it."""
    symbol: str = ""
    """It is shown beside a name that is an identifier."""


class Rival(Struct, frozen=True):
    """Another model, in the same held-out runs."""

    n_selected: float
    """The median over the runs."""
    estimate: Interval | None
    difference: Interval | None
    """The signature's score less this one's."""


class Study(Struct, Generic[AnyLink], frozen=True, kw_only=True, dict=True):
    format_version: int = FORMAT_VERSION
    task: str
    versions: dict[str, str]
    protocol: ExperimentRecord
    optimizer: OptimizerRecord
    model: str
    normalization: Normalization
    n_features: int
    has_genes: bool
    is_given_list: bool
    """Whether the user named the candidates."""
    citation: str | None
    preprocessing: list[Code] = []
    """The corrections and imputations that any of the training sets led to."""
    batches: BatchRecord | None = None
    cohorts: list[CohortRecord] = []
    chosen: list[list[str]] = []
    """For each cohort, the genes that were chosen while it was held out."""
    signature_keys: dict[str, Any] | None = msgspec.field(name="signature")
    """As in `signature.json`. None under a model that is not linear."""
    genes: list[Gene]
    """The most often chosen first."""
    fitted: list[float]
    """The final model's last score for each training sample, by which the heat map is ordered."""
    n_selected: float
    """The median over the runs."""
    internal: Evaluation[AnyLink]
    external: Evaluation[AnyLink] | None
    lasso: Rival | None
    all_genes: Rival | None
    genes_only: Rival | None
    """The same method without the covariates."""
    panels: dict[int, Interval]
    """The held-out score by number of genes."""
    seed_deviation: float
    """The standard deviation that the headline score would have over seeds."""

    @cached_property
    def signature(self) -> Signature | None:
        return signature_from_keys(self.signature_keys) if self.signature_keys else None


def read_study(folder: Path) -> Study[Any]:
    path = folder / STUDY_FILE
    content = path.read_bytes()
    try:
        header = msgspec.json.decode(content, type=Header)
        if header.format_version > FORMAT_VERSION:
            raise InputError(f"{path} is from a newer metafs than this one. Upgrade metafs.")
        link = link_of(task_named(header.task))
        study: Study[Any] = msgspec.json.decode(content, type=Study[link])  # type: ignore[valid-type]
        _ = study.signature  # Reading it checks it.
        return study
    except InputError:
        raise
    except (msgspec.DecodeError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and the same `metafs select` command writes "
            "it again from the finished trials."
        ) from None
