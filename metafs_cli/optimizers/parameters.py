"""Parameters that several optimizers share."""

from typing import Annotated

from pydantic import BaseModel, Field

from metafs_cli.objectives.rankings import RankingName

Ranking = Annotated[
    RankingName | None,
    Field(description="How genes are ranked; by default anova, or cox for survival."),
]
SpiralShape = Annotated[float, Field(ge=0, le=10, description="Shape of the logarithmic spiral.")]


def require_order(settings: BaseModel, lower: str, upper: str) -> None:
    low, high = getattr(settings, lower), getattr(settings, upper)
    if low > high:
        raise ValueError(f"{lower} ({low}) is above {upper} ({high}); lower it, or raise {upper}")
