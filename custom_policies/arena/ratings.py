"""Ratings from a round robin: Bradley and Terry's (1952) model, on the Elo scale."""

import math

import numpy as np

from custom_policies.arena.estimates import Estimate, Z

MEAN_RATING = 1000.0
ELO_PER_LOG_ODDS = 400 / math.log(10)
MOST_STEPS, SETTLED = 200, 1e-9


def ratings(points: np.ndarray) -> list[Estimate]:
    """`points[i, j]` are i's wins against j, plus half of their draws.

    Each pair gets one more draw, which keeps the rating of a player who never loses finite.
    """
    points = points + (1 - np.eye(len(points))) / 2
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(MOST_STEPS):
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * expected.T
        # Only differences are known; the constant pins the mean, and is taken out of the inverse again.
        covariance = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1) - 1 / len(points) ** 2
        step = covariance @ (points - games * expected).sum(axis=1)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < SETTLED:
            break
    means = MEAN_RATING + ELO_PER_LOG_ODDS * strengths
    margins = Z * ELO_PER_LOG_ODDS * np.sqrt(covariance.diagonal())
    return [Estimate(*row) for row in np.column_stack([means, means - margins, means + margins]).tolist()]
