import numpy as np
import pytest


def _plain(rng, shape):
    return rng.normal(size=shape)


def _tied(rng, shape):
    return rng.integers(-1, 2, shape).astype(float)


def _near_tied(rng, shape):
    return _tied(rng, shape) + 10.0 ** rng.integers(-15, -3) * rng.normal(size=shape)


def _near_twins(rng, shape):
    rows, columns = (rng.integers(0, size, size) for size in shape)
    return _plain(rng, shape)[rows][:, columns] + 10.0 ** rng.integers(-15, -3) * rng.normal(size=shape)


def _badly_scaled(rng, shape):
    return (_plain(rng, shape) + rng.choice([0, 1e6])) * 10.0 ** rng.integers(-12, 13)


def _uneven(rng, shape):
    return _plain(rng, shape) * 10.0 ** rng.integers(-9, 1, shape)


def _constant(rng, shape):
    return np.full(shape, rng.choice([0, -3, 1e9]))


@pytest.fixture(params=[_plain, _tied, _near_tied, _near_twins, _badly_scaled, _uneven, _constant])
def games(request):
    """Draws pairs of payoff matrices of one awkward kind; every third pair is zero-sum."""

    def draw(count):
        rng = np.random.default_rng(0)
        for number in range(count):
            shape = (5, 5) if number % 2 else tuple(rng.integers(1, 8, 2))
            first = request.param(rng, shape)
            yield first, request.param(rng, shape) if number % 3 else -first

    return draw
