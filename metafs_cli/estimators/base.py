"""What the estimators of all tasks share: fitting, saving, and reading new samples."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, cast, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from metafs_cli.core.arrays import Floats
from metafs_cli.core.errors import InputError, located, suggest
from metafs_cli.core.task import Predictions
from metafs_cli.data.arrays import measurements_from_arrays
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.matching import with_wanted_genes
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.preparing.align import Align
from metafs_cli.data.preparing.normalize import Normalize
from metafs_cli.data.tables.table import default_names
from metafs_cli.estimators.frames import are_numbers, as_pandas, column_names, split_covariates
from metafs_cli.experiment.document import as_document
from metafs_cli.experiment.single import one_optimizer
from metafs_cli.signature.file import SIGNATURE_FILE, encode_signature
from metafs_cli.signature.model import Signature
from metafs_cli.signature.new_platform import on_new_platform
from metafs_cli.signature.new_samples import Adapted, adapt
from metafs_cli.sklearn_inputs import NUMBERS, Supervised, check_and_warn, dataset_of
from metafs_cli.store.files import write_atomically

_PARAMETERS = """

    Parameters
    ----------
    optimizer : str or mapping
        A name, or a mapping such as `{"name": "pso", "c1": 1.5}`.
    max_features : int or None
        A cap on the number of genes.
    covariates : list of str or None
        Columns of a DataFrame that are always in the model. They may hold categories.
    normalize : {"auto", "counts", "log", "rank", "none"}
        As the option of `metafs select`.
    align : {"none", "auto", "cohort"} or None
        What `predict` does with samples on another scale, as the option of `metafs predict`. The
        default is "none". After a fit to several cohorts, X is instead taken for one new cohort.
    like : str or None
        After a fit to several cohorts: the one on whose scale new samples were measured.
    reference_genes : list of str, "auto" or None
        Makes the signature an assay, whose log values are relative to the mean of these genes.
    ct : bool or None
        Whether X holds Ct values, in which higher means less. Set it anew for another platform.
    allow_missing_genes : bool
        Whether `predict` may estimate genes that X lacks, as the option of `metafs predict` does.
    dataset_keys : mapping or None
        The dataset keys that override a guess about X, such as `{"missing_values": [999]}`.
    random_state : int, RandomState or None
        An integer gives the signature that `metafs select` finds with that seed.

    Attributes
    ----------
    coef_ : ndarray of shape (n_scores, n_genes)
        Per standard deviation of each gene of `get_feature_names_out()`.
    intercept_ : ndarray of shape (n_scores,)
    """


class SignatureEstimator(Supervised):
    _task: ClassVar[str]

    def __init__(
        self,
        optimizer: str | Mapping[str, Any] = "sieve",
        *,
        max_features: int | None = None,
        covariates: Sequence[str] | None = None,
        normalize: Normalize = "auto",
        align: Align | None = None,
        like: str | None = None,
        reference_genes: Sequence[str] | str | None = None,
        ct: bool | None = None,
        allow_missing_genes: bool = False,
        dataset_keys: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.optimizer = optimizer
        self.max_features = max_features
        self.covariates = covariates
        self.normalize = normalize
        self.align = align
        self.like = like
        self.reference_genes = reference_genes
        self.ct = ct
        self.allow_missing_genes = allow_missing_genes
        self.dataset_keys = dataset_keys
        self.random_state = random_state

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__ == __name__:
            cls.__doc__ = f"{cls.__doc__}{_PARAMETERS}"

    def fit(
        self,
        X: ArrayLike,
        y: Any,
        groups: ArrayLike | None = None,
        cohorts: ArrayLike | None = None,
    ) -> Self:
        """Choose the genes and fit their model, from raw values with samples in rows.

        Samples with the same value in `groups` stay together in the search's folds. `cohorts`
        names each sample's study. Each study is then normalised and standardised on its own.
        """
        from metafs_cli.signature.fitting import fit_signature
        from metafs_cli.signature.recipe import Recipe

        self._require(y)
        genes, covariates = split_covariates(as_pandas(X), self.covariates or [])
        values = check_array(genes, ensure_min_samples=2, estimator=self, **NUMBERS)
        validate_data(self, X, skip_check_array=True)
        with located(type(self).__name__):
            y, names = self._checked_target(as_pandas(y)), column_names(genes)
            self._names_in = names or default_names(values.shape[1])
            self._has_own_names = names is not None
            dataset = dataset_of(
                values,
                y,
                groups,
                task=self._task,
                names=names,
                keys=self._keys(),
                covariates=covariates,
                cohorts=cohorts,
                normalize=self.normalize,
            )
            dataset = self._with_cutoff(dataset)
            recipe = Recipe.of(
                dataset,
                one_optimizer(as_document(self.optimizer), "optimizer"),
                normalize=self.normalize,
                **as_document({"seed": self._seed(), "max_features": self.max_features}),
            ).final()
            check_and_warn(dataset, recipe.pipeline, recipe.protocol)
        with threadpool_limits(1):
            return self._adopt(fit_signature(dataset, recipe))

    def predict(self, X: ArrayLike, *, align: Align | None = None) -> NDArray[Any]:
        """A DataFrame's genes are found by name. `align` overrides the estimator's own."""
        return self._predictions(X, align).values

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the signature's genes. Those of an array are called V1, V2 and so on."""
        check_is_fitted(self)
        genes = self.signature_.genes
        if input_features is not None and not hasattr(self, "feature_names_in_"):
            given = dict(
                zip(self._names_by_position(len(input_features)), input_features, strict=True)
            )
            genes = [given.get(gene, gene) for gene in genes]
        return np.array(genes, object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the signature for `load_signature` and `metafs predict`, to a file or a folder."""
        check_is_fitted(self)
        path = Path(path).expanduser()
        file = path / SIGNATURE_FILE if path.is_dir() else path
        write_atomically(file, encode_signature(self.signature_))

    def aligned_to(self, X: ArrayLike) -> Self:
        """Return a copy for the platform of X, which needs ten samples or more, but no outcomes.

        The copy scores single samples of that platform, and `save` keeps it.
        """
        aligned = copy(self).set_params(align=None, like=None)
        aligned.signature_ = on_new_platform(self._adapted(X, "cohort")[0])
        return cast(Self, aligned)

    def _keys(self) -> dict[str, Any]:
        names = self.reference_genes
        own = {
            "reference_genes": None if names is None else np.ravel(names).tolist(),
            "ct": self.ct,
        }
        return {**(self.dataset_keys or {}), **{k: v for k, v in own.items() if v is not None}}

    def _checked_target(self, y: Any) -> Any:
        return y

    def _with_cutoff(self, dataset: Dataset) -> Dataset:
        return dataset

    def _adopt(self, signature: Signature) -> Self:
        self.signature_ = signature
        self.coef_ = np.array(signature.formula.coefficients)
        self.intercept_ = np.array(signature.formula.intercepts)
        return self

    def _prevalence(self) -> float | None:
        return None

    def _predictions(self, X: ArrayLike, align: Align | None) -> Predictions:
        scores = self._scores(X, align)
        return self.signature_.with_prevalence(self._prevalence()).link.predictions(scores)

    def _scores(self, X: Any, align: Align | None) -> Floats:
        adapted, data = self._adapted(X, align)
        return adapted.signature.scores(data)

    def _adapted(self, X: Any, align: Align | None) -> tuple[Adapted, Measurements]:
        check_is_fitted(self)
        signature = self.signature_.allowing_missing_genes(self.allow_missing_genes)
        is_new_cohort = bool(signature.training.cohorts) and self.like is None
        align = align or self.align or ("auto" if is_new_cohort else "none")
        like = None if self.like is None else str(self.like)
        if align not in get_args(Align):
            raise InputError(f"unknown align '{align}'. {suggest(align, get_args(Align))}")
        genes, covariates = split_covariates(as_pandas(X), signature.wanted.covariates)
        if self._finds_by_name(genes):
            is_read = genes.columns.isin(signature.wanted.names) | are_numbers(genes)
            genes = genes if is_read.all() else genes.loc[:, is_read]
            names, values = column_names(genes), check_array(genes, estimator=self, **NUMBERS)
        else:
            values = check_array(genes, estimator=self, **NUMBERS)
            names = self._names_by_position(values.shape[1])
        data = measurements_from_arrays("X", values, names, signature.wanted, covariates, self.ct)
        data = with_wanted_genes(data, signature.wanted)
        adapted = adapt(signature, data, align, self._prevalence(), like=like, may_hold_genes=True)
        for notice in adapted.notices:
            warnings.warn(notice, stacklevel=5)
        return adapted, data

    def _finds_by_name(self, X: Any) -> bool:
        """Columns are read by position only if the names on one side are no real names."""
        if (names := column_names(X)) is None:
            return False
        if self._was_fitted_by_position():
            return set(names) <= set(
                default_names(self.signature_.training.n_features + len(names))
            )
        is_numbered = names == [*map(str, range(len(names)))]
        return not is_numbered or set(names).issuperset(self.signature_.genes)

    def _was_fitted_by_position(self) -> bool:
        """A saved signature shows it only by having the default name for each of its columns."""
        if hasattr(self, "_has_own_names"):
            return not self._has_own_names
        signature = self.signature_
        return signature.wanted.names == [f"V{c + 1}" for c in signature.training.columns]

    def _names_by_position(self, width: int) -> list[str]:
        signature = self.signature_
        expected = getattr(self, "n_features_in_", signature.training.n_features)
        if width != expected and (hasattr(self, "n_features_in_") or width < expected):
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        if hasattr(self, "_names_in"):
            return self._names_in
        if self._was_fitted_by_position():
            return default_names(width)
        if width != expected:
            raise InputError(f"X has {width} features for {expected}. Give a DataFrame with names.")
        known = dict(zip(signature.training.columns, signature.wanted.names, strict=True))
        return [known.get(column, f"column {column}") for column in range(width)]
