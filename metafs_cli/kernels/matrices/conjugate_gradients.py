"""The conjugate gradient method, for linear systems with a positive definite matrix.

One iteration is `update_direction`, the matrix's product with that direction, and `take_step`.
A compiled solver calls the two with its own product, and may project the residual onto its
constraints after each step. It also supplies the inner products, because summing them inside its
own loops is about 15% faster. `solve_rows` is the whole loop, for a product in NumPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Mask, Singles
from metafs_cli.kernels.compiling.jit import compiled, inlined

Vector = NDArray[Any]
Operator = Callable[[Singles], Singles]

_TINY = np.float32(1e-30)


@inlined
def update_direction(
    direction: Vector, preconditioned: Vector, squares: Any, previous: Any
) -> None:
    """Replace the search direction with the next one, which is conjugate to the earlier ones.

    `preconditioned` is the residual times the preconditioner, or the residual itself if there is
    none. `squares` is its inner product with the residual, and `previous` is that of the iteration
    before.
    """
    kept = squares / previous
    for i in range(len(direction)):
        direction[i] = preconditioned[i] + kept * direction[i]


@inlined
def take_step(
    solution: Vector, residual: Vector, direction: Vector, product: Vector, length: Any
) -> None:
    """Move the solution along the direction, and update the residual to match.

    `product` is the matrix times the direction. The best `length` is `squares` divided by the
    curvature, which is the inner product of the direction and `product`.
    """
    for i in range(len(solution)):
        solution[i] += length * direction[i]
        residual[i] -= length * product[i]


def solve_rows(
    multiply: Operator,
    targets: Singles,
    tolerance: float,
    max_steps: int,
    precondition: Operator | None = None,
) -> Singles:
    """Solve one system for each row of `targets`, with one call of `multiply` per iteration.

    A row is solved when its residual is no longer than `tolerance` times its target.
    `precondition` multiplies by an approximate inverse of the matrix.
    """
    residuals = targets.copy().reshape(-1, targets.shape[-1])
    solutions, directions = np.zeros_like(residuals), np.zeros_like(residuals)
    lengths = np.vecdot(residuals, residuals)
    goals = tolerance**2 * lengths + _TINY
    unsolved, squares = lengths > goals, np.ones(len(residuals), np.float32)

    def applied(operator: Operator, rows: Singles) -> Singles:
        return np.ascontiguousarray(operator(rows.reshape(targets.shape))).reshape(rows.shape)

    for _ in range(max_steps):
        if not unsolved.any():
            break
        preconditioned = applied(precondition, residuals) if precondition else residuals
        _turn(unsolved, directions, residuals, preconditioned, squares)
        products = applied(multiply, directions)
        _move(unsolved, solutions, residuals, directions, products, squares, goals)
    return solutions.reshape(targets.shape)


@compiled
def _turn(
    unsolved: Mask,
    directions: Singles,
    residuals: Singles,
    preconditioned: Singles,
    squares: Singles,
) -> None:
    for row in range(len(squares)):
        if unsolved[row]:
            previous, squares[row] = squares[row], np.dot(residuals[row], preconditioned[row])
            update_direction(directions[row], preconditioned[row], squares[row], previous)


@compiled
def _move(
    unsolved: Mask,
    solutions: Singles,
    residuals: Singles,
    directions: Singles,
    products: Singles,
    squares: Singles,
    goals: Singles,
) -> None:
    for row in range(len(squares)):
        if unsolved[row]:
            length = squares[row] / max(np.dot(directions[row], products[row]), _TINY)
            take_step(solutions[row], residuals[row], directions[row], products[row], length)
            unsolved[row] = np.dot(residuals[row], residuals[row]) > goals[row]
