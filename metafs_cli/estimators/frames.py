"""Taking genes and covariates from pandas or polars frames."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metafs_cli.core.errors import InputError
from metafs_cli.data.covariates import Covariates


def as_pandas(X: Any) -> Any:
    """Return any library's data frame as pandas's, with text for names. Arrays are not changed."""
    frame = X if isinstance(X, pd.DataFrame) else nw.from_native(X, pass_through=True)
    frame = frame.to_pandas() if isinstance(frame, nw.DataFrame) else frame
    if not isinstance(frame, pd.DataFrame):
        return X
    frame = frame.copy(deep=False)  # Before pandas 3, `set_axis` would copy the values.
    frame.columns = pd.Index([*map(str, frame.columns.tolist())])
    return frame


def column_names(X: Any) -> list[str] | None:
    return list(X.columns) if isinstance(X, pd.DataFrame) else None


def are_numbers(X: pd.DataFrame) -> NDArray[np.bool_]:
    return np.array([pd.api.types.is_numeric_dtype(kind) for kind in X.dtypes])


def split_covariates(X: Any, names: Sequence[str]) -> tuple[Any, Covariates]:
    """Return the genes, and the covariates of these names."""
    if not names:
        return X, {}
    if absent := [name for name in names if name not in (column_names(X) or ())]:
        raise InputError(f"X must be a DataFrame with a column for the covariate '{absent[0]}'.")
    clinical = X[list(names)]
    covariates: Covariates = {
        name: clinical[name].to_numpy(np.float64, na_value=np.nan)
        if is_number
        else ["" if pd.isna(cell) else str(cell) for cell in clinical[name]]
        for name, is_number in zip(names, are_numbers(clinical), strict=True)
    }
    return X.drop(columns=list(names)), covariates
