"""Moves that several optimizers share."""

import math
from functools import cache

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.draws import levels

LEVY_BETA = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_BETA)
    * math.sin(math.pi * LEVY_BETA / 2)
    / (math.gamma((1 + LEVY_BETA) / 2) * LEVY_BETA * 2 ** ((LEVY_BETA - 1) / 2))
) ** (1 / LEVY_BETA)


@compiled_in_place
def circle(out: Singles, base: Singles, step: float, a: float, p: Singles, q: Singles) -> None:
    """Set `out` to `base + step * |a * p - q|`."""
    for j in range(len(out)):
        out[j] = base[j] + np.float32(step) * abs(np.float32(a) * p[j] - q[j])


@compiled_in_place
def spiral(out: Singles, x: Singles, best: Singles, b: float, turn: float) -> None:
    """Set `out` to a point on the whale's spiral around `best`. `turn` is l in the papers."""
    circle(out, best, math.exp(b * turn) * math.cos(2 * math.pi * turn), 1.0, best, x)


@cache
def levy_steps() -> Singles:
    """Return a table with the Lévy step for each 16-bit draw.

    It holds the quantiles of Mantegna's sigma * u / |v|^(1/beta), with u and v standard normal.
    Given the ratio |u/v|, the length of (u, v) has a Rayleigh distribution. The probability that a
    step exceeds a given size is therefore a single integral, over the logarithm of that ratio.
    """
    log_slope = np.linspace(-20, 20, 801)
    weight = 1 / np.cosh(log_slope)
    angle = np.arctan(np.exp(log_slope))
    at_unit_length = np.sin(angle) / np.cos(angle) ** (1 / LEVY_BETA)
    sizes = np.geomspace(1e4, 1e-6, 801)
    lengths = (sizes[:, None] / at_unit_length) ** (LEVY_BETA / (LEVY_BETA - 1))
    longer = np.exp(-(lengths**2) / 2) @ weight / weight.sum()
    signed = 2 * levels() - 1
    # The log size is nearly linear in the log odds, which keeps the interpolation accurate.
    log_size = np.interp(np.log(1 / abs(signed) - 1), np.log(longer / (1 - longer)), np.log(sizes))
    return np.asarray(LEVY_SIGMA * np.sign(signed) * np.exp(log_size), np.float32)
