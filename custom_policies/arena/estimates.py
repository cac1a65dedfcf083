"""Figures from a sample, with 95% confidence intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

QUANTILE = 0.975
Z = NormalDist().inv_cdf(QUANTILE)


class Estimate(NamedTuple):
    """`low` and `high` are None where a single sample says nothing of the spread."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of_mean(cls, samples: np.ndarray) -> "Estimate":
        """Student's interval."""
        from scipy.special import stdtrit

        mean, count = float(samples.mean()), len(samples)
        if count < 2:
            return cls(mean, None, None)
        margin = float(stdtrit(count - 1, QUANTILE) * samples.std(ddof=1)) / math.sqrt(count)
        return cls(mean, mean - margin, mean + margin)

    @classmethod
    def of_share(cls, hits: int, count: int) -> "Estimate":
        """Wilson's (1927) interval, which keeps a width at 0 and at 1."""
        centre = hits + Z**2 / 2
        margin = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
        low = (centre - margin) / (count + Z**2) if hits else 0.0
        high = (centre + margin) / (count + Z**2) if hits < count else 1.0
        return cls(hits / count, low, high)

    def __format__(self, style: str) -> str:
        interval = "" if self.low is None else f" [{self.low:{style}}, {self.high:{style}}]"
        return f"{self.mean:{style}}{interval}"


class Record(NamedTuple):
    wins: int
    draws: int
    losses: int

    @classmethod
    def total(cls, *records: "Record") -> "Record":
        return cls(*map(sum, zip(*records, strict=True)))

    @property
    def opposite(self) -> "Record":
        """The other side's record."""
        return Record(self.losses, self.draws, self.wins)

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2

    @property
    def score(self) -> float:
        """Points per match, from 0 to 1."""
        return self.points / sum(self)

    def rates(self) -> dict[str, Estimate]:
        names = "win_rate", "draw_rate", "loss_rate"
        return {name: Estimate.of_share(hits, sum(self)) for name, hits in zip(names, self, strict=True)}
