"""Imputation and scaling, fitted on a run's search rows alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.settings import Settings

_BLOCK = 2**16  # Values worked on at once, so that temporaries stay in cache.


@dataclass(frozen=True)
class Preprocessed:
    """The usable genes, those that vary among the search rows, and how they were transformed."""

    values: Floats
    columns: Ints
    """Each usable gene's place in the dataset."""
    fill: Floats
    offset: Floats
    unit: Floats

    def transform(self, values: Floats, genes: Ints, rows: Ints) -> Floats:
        """Other rows' values of some usable genes, from a matrix with all genes in rows."""
        taken = values[np.ix_(self.columns[genes], rows)]
        np.copyto(taken, self.fill[genes, None], where=np.isnan(taken))
        taken -= self.offset[genes, None]
        taken /= self.unit[genes, None]
        return taken


class Preprocess(Settings):
    impute: Literal["median", "mean"] = "median"
    scale: Literal["standard", "minmax", "none"] = "standard"

    def fit(self, values: Floats, rows: Ints) -> Preprocessed:
        out = np.empty((len(values), len(rows)))
        parts = []
        kept = 0
        step = max(_BLOCK // len(rows), 16)
        for start in range(0, len(values), step):
            block = np.ascontiguousarray(values[start : start + step].T[rows])
            low, high = np.fmin.reduce(block), np.fmax.reduce(block)
            usable = np.flatnonzero(low < high)
            if len(usable) < len(low):
                block, low, high = block.take(usable, axis=1), low[usable], high[usable]
            fill = self._fill(block)
            np.copyto(block, fill, where=np.isnan(block))
            offset, unit = self._scaling(block, low, high)
            block -= offset
            block /= unit
            out[kept : kept + len(usable)] = block.T
            kept += len(usable)
            parts.append((start + usable, fill, offset, unit))
        return Preprocessed(out[:kept], *map(np.concatenate, zip(*parts, strict=True)))

    def _fill(self, block: Floats) -> Floats:
        if self.impute == "mean":
            return np.asarray(np.nanmean(block, axis=0))
        ordered = np.sort(np.ascontiguousarray(block.T))  # Far quicker than nanmedian.
        present = len(block) - np.isnan(block).sum(axis=0)
        genes = np.arange(len(ordered))
        return np.asarray((ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2)

    def _scaling(self, block: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if self.scale == "standard":
            return block.mean(axis=0), block.std(axis=0, ddof=1)
        if self.scale == "minmax":
            return low, high - low
        return np.zeros(len(low)), np.ones(len(low))
