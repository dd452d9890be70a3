"""The interface of an optimizer, and the context that a search gives it."""

import inspect
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, get_args, get_origin

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from metafs_cli.core.arrays import Floats, Ints, Mask, Singles
from metafs_cli.core.settings import Settings
from metafs_cli.core.task import Outcome
from metafs_cli.kernels.compiling.structs import Callback
from metafs_cli.kernels.proposal import Proposal
from metafs_cli.objectives.base import Predictor
from metafs_cli.optimizers.encoding import ENCODING_KEYS, Encoding, Inits, Transfers

Candidate = NDArray[Any]
"""A mask of zeros and ones, positions in [0, 1] (0.5 and above selects), or gene indices."""


@dataclass(frozen=True)
class Answer:
    """A candidate that becomes the result, even if another candidate had a better fitness."""

    genes: Ints
    predictor: Predictor | None = None
    """The method's own model of these genes, if it has one."""


Search = Generator[Candidate | Answer, float, None]
"""Yields a candidate and is sent its fitness. Lower is better."""


class BudgetSpent(BaseException):
    """Ends `solve`. It is not an Exception, so that a library's error handling cannot catch it."""


class Context(Protocol):
    """One trial's search rows, budget and random generator, without the held-out rows."""

    rng: np.random.Generator
    n_features: int
    population: int
    iterations: int
    budget: int
    """The evaluations that are allowed."""
    max_features: int
    """The cap on a subset's size; `n_features` where none is set."""
    keeps_own_model: bool
    """Whether the result is judged by the model in its `Answer`, as in `select`."""
    values: Floats
    """The preprocessed search rows, genes in rows. Like all arrays here, it is read-only."""
    covariates: Floats | None
    """The encoded clinical variables in rows, if the model has any."""
    outcome: Outcome
    folds: Ints
    has_cohorts: bool
    """Whether the rows come from several cohorts, in which case the folds are whole cohorts."""
    encoding: Encoding
    proposal: Proposal
    """The last candidate. A compiled generation puts its next one here."""

    @property
    def evaluate_proposal(self) -> Callback:
        """`evaluate` for compiled code. The proposal must be within the cap."""

    @property
    def spent(self) -> int:
        """The evaluations that have been used."""

    def evaluate(self, candidate: Candidate | Answer) -> float:
        """Return the fitness, using one evaluation. A call beyond the budget ends the search."""

    def steps(self) -> Iterator[float]:
        """Yield t, from 1 to `iterations`, once per iteration. Call it after scoring the start.

        On a budget of evaluations t is `spent / population`, capped at `iterations`, so a method
        that spends more per iteration moves through its schedule faster. A search that never
        calls this has `budget` evaluations under either kind of budget.
        """

    def start_mask(self) -> Mask:
        """Return the next agent's starting genes, as `init` says. They are within the cap.

        Under `sparse` and `ranked`, every optimizer of a run gets the same series of subsets.
        """

    def start_position(self) -> Singles:
        """Return the next agent's starting position, as `init` and `mirror` say."""

    def cap(self, mask: Mask, positions: NDArray[Any] | None = None) -> Mask:
        """Return the mask reduced to `max_features`, so that it will be scored unchanged.

        The genes with the highest positions are kept. Ties, or all genes if no positions are given,
        are drawn at random in each call.
        """

    def ranking(self, method: str | None = None) -> Ints:
        """Return the genes from best to worst, by the named method or the task's default."""

    def objectives(self) -> tuple[float, int]:
        """Return the last candidate's error, as in the fitness, and size. Empty is the worst."""

    def recommend(self) -> None:
        """Make the last candidate the answer, until another is named. It costs no evaluation."""

    def detail(self) -> Floats:
        """The last candidate's out-of-fold probabilities (samples x classes), risks or values."""


class Optimizer(Settings):
    """A search method. Its fields are its parameters, and its docstring's first line its title.

    A subclass defines `search` or `solve`.

    Parameters
    ----------
    init : str
        The start that the context gives: `uniform`, `sparse` or `ranked`.
    transfer : str, optional
        How a position becomes a set of genes. By default, 0.5 and above selects.
    mirror : bool
        Whether a low position selects a gene, and a high position drops it.

    Attributes
    ----------
    citation : str
        The source, for the report.
    baseline : bool
        It may spend less than the budget, and the tables mark it as a baseline.
    obeys_cap : bool
        Its candidates are cut down to `max_features`.
    encoding_keys : tuple of str
        Those of `init`, `transfer` and `mirror` that suit the method. It lacks the others.
    """

    citation: ClassVar[str] = ""
    baseline: ClassVar[bool] = False
    obeys_cap: ClassVar[bool] = True
    encoding_keys: ClassVar[tuple[str, ...]] = ENCODING_KEYS

    init: Inits | None = Field(
        default="uniform",
        description="Agents start with half of the genes, a few random ones, or a few top ones.",
    )
    transfer: Transfers | None = Field(
        default=None, description="How a position becomes a set of genes."
    )
    mirror: bool = Field(default=False, description="If true, a low position selects a gene.")

    @property
    def compares_subsets(self) -> bool:
        """Whether it uses the fitness to choose the genes of a signature."""
        return True

    def __init_subclass__(cls, **options: Any) -> None:
        """Remove the fields that do not suit a subclass, or whose names it uses for methods."""
        super().__init_subclass__(**options)
        for key in ENCODING_KEYS:
            if key not in cls.encoding_keys or inspect.isroutine(vars(cls).get(key)):
                cls.__annotations__.setdefault(key, ClassVar[Any])

    @classmethod
    def takes(cls, key: str, value: object) -> bool:
        """Return whether this value of `init`, `transfer` or `mirror` suits the method.

        A plug-in may declare such a parameter itself. Its own `init` or `transfer` counts if it
        accepts the value. Its own `mirror` does not, since true could mean anything there.
        """
        if (field := cls.model_fields.get(key)) is None or key not in cls.encoding_keys:
            return False
        if key == "mirror":
            return field.description == Optimizer.model_fields[key].description
        usual = get_args(Inits if key == "init" else Transfers)
        is_usual = value in usual and field.default in (None, *usual)
        return is_usual and (
            get_origin(field.annotation) is not Literal or value in get_args(field.annotation)
        )

    def search(self, context: Context) -> Search:
        """Propose candidates until the budget ends the search, or there are no more."""
        raise NotImplementedError("an optimizer must define 'search' or 'solve'")

    def solve(self, context: Context) -> None:
        """In place of `search`: call `context.evaluate` for each candidate's fitness."""
        raise NotImplementedError

    def check(self, task: str, population: int) -> None:
        """Raise InputError if these parameters cannot work on this task or population."""

    def rehearse(self, population: int, iterations: int) -> None:
        """Raise InputError if a brief trial run shows that the method fails on this budget."""


def encoding_of(optimizer: Optimizer) -> Encoding:
    """Return the optimizer's `init`, `transfer` and `mirror`, for its search's context."""
    chosen: dict[str, Any] = {key: vars(optimizer).get(key) for key in ENCODING_KEYS}
    chosen = {key: value for key, value in chosen.items() if optimizer.takes(key, value)}
    if (
        "transfer" in chosen
        and chosen["transfer"] == type(optimizer).model_fields["transfer"].default
    ):
        del chosen["transfer"]
    return Encoding(**chosen)
