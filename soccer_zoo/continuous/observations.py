"""The three views of the continuous pitch. Red sees x mirrored, so one policy plays either colour."""

import math

import numpy as np
from gymnasium import spaces

from soccer_zoo.continuous.pitch import (
    BALL,
    BALL_RADIUS,
    BALL_SPEED,
    BALL_VELOCITY,
    CORNER_CUT,
    END,
    LENGTH,
    PLAYER_RADIUS,
    POST,
    SIDE,
    WIDTH,
    Teams,
    capped,
    facing,
    forward,
    length,
    vector,
)
from soccer_zoo.core.compiling import inlined, kernel

# Where each part of a "positions" or "full" observation starts.
TO_BALL, TO_GOAL, FROM_OWN_GOAL, TO_OTHERS = 0, 2, 4, 5

PIXELS_PER_UNIT = 16
IMAGE_HEIGHT, IMAGE_WIDTH = round(WIDTH * PIXELS_PER_UNIT), round(LENGTH * PIXELS_PER_UNIT)
SELF_COLOUR, MATE_COLOUR, OPPONENT_COLOUR = (255, 220, 0), (40, 110, 255), (255, 50, 50)
BALL_COLOUR, GRASS_COLOUR, WALL_COLOUR = (255, 255, 255), (20, 90, 40), (0, 0, 0)


@inlined
def _team_of(teams: Teams, player: int) -> tuple[int, int]:
    """The first player of the team, and the one after its last."""
    return (0, teams.blue_players) if player < teams.blue_players else (teams.blue_players, teams.players)


@inlined
def _put_offset(seen: np.ndarray, start: int, offset: complex, sign: float) -> None:
    seen[start] = offset.real * (sign * (1 / LENGTH))
    seen[start + 1] = offset.imag * (1 / WIDTH)


@inlined
def observe_positions(teams: Teams, state: np.ndarray, observations: np.ndarray) -> None:
    for observer in range(teams.players):
        seen, position, sign = observations[observer], vector(state, observer), forward(teams, observer)
        _put_offset(seen, TO_BALL, vector(state, BALL) - position, sign)
        _put_offset(seen, TO_GOAL, sign * END - position, sign)
        seen[FROM_OWN_GOAL] = (END + sign * position.real) * (1 / LENGTH)
        first, _ = _team_of(teams, observer)
        for rank in range(teams.players - 1):
            other = first + rank + (first + rank >= observer)
            other -= teams.players * (other >= teams.players)
            _put_offset(seen, TO_OTHERS + 2 * rank, vector(state, other) - position, sign)


@inlined
def observe_full(teams: Teams, state: np.ndarray, observations: np.ndarray) -> None:
    observe_positions(teams, state, observations)
    for observer in range(teams.players):
        velocity = facing(capped(vector(state, BALL_VELOCITY), BALL_SPEED), forward(teams, observer))
        observations[observer, -2] = velocity.real / BALL_SPEED
        observations[observer, -1] = velocity.imag / BALL_SPEED


def _empty_pitch() -> np.ndarray:
    rows, columns = (np.indices((IMAGE_HEIGHT, IMAGE_WIDTH)) + 0.5) / PIXELS_PER_UNIT
    across, along = np.abs(rows - SIDE), np.abs(columns - END)
    image = np.full((IMAGE_HEIGHT, IMAGE_WIDTH, 3), GRASS_COLOUR, np.uint8)
    image[along + across > END + SIDE - CORNER_CUT] = WALL_COLOUR
    mouth = across[:, 0] < POST
    image[mouth, 0], image[mouth, -1] = MATE_COLOUR, OPPONENT_COLOUR
    return image.ravel()


EMPTY_PITCH = _empty_pitch()


@kernel
def _paint_disc(image: np.ndarray, position: complex, radius: float, colour: tuple[int, int, int]) -> None:
    """Edges are soft, so that a move of less than a pixel shows."""
    centre = (position + complex(END, SIDE)) * PIXELS_PER_UNIT - complex(0.5, 0.5)
    reach = radius * PIXELS_PER_UNIT + 0.5
    top, left = max(0, math.ceil(centre.imag - reach)), max(0, math.ceil(centre.real - reach))
    for row in range(top, min(IMAGE_HEIGHT, math.ceil(centre.imag + reach))):
        for column in range(left, min(IMAGE_WIDTH, math.ceil(centre.real + reach))):
            cover = min(1.0, reach - length(complex(column, row) - centre))
            if cover > 0.0:
                for channel in range(3):
                    blended = image[row, column, channel] * (1 - cover) + colour[channel] * cover
                    image[row, column, channel] = int(blended + 0.5)


@inlined
def _copy_image(source: np.ndarray, image: np.ndarray) -> None:
    for entry in range(image.size):
        image.flat[entry] = source.flat[entry]


@inlined
def _paint_team_view(teams: Teams, state: np.ndarray, member: int, image: np.ndarray) -> None:
    first, stop = _team_of(teams, member)
    sign = forward(teams, member)
    _copy_image(EMPTY_PITCH, image)
    for rank in range(teams.players):
        player = (first + rank) % teams.players
        colour = MATE_COLOUR if first <= player < stop else OPPONENT_COLOUR
        _paint_disc(image, facing(vector(state, player), sign), PLAYER_RADIUS, colour)
    _paint_disc(image, facing(vector(state, BALL), sign), BALL_RADIUS, BALL_COLOUR)


@kernel
def observe_image(teams: Teams, state: np.ndarray, observations: np.ndarray) -> None:
    # Team-mates' pictures differ only in who is marked, so each team's is painted once.
    for observer in range(teams.players):
        first, _ = _team_of(teams, observer)
        if observer == first:
            _paint_team_view(teams, state, observer, observations[observer])
        else:
            _copy_image(observations[first], observations[observer])
    for observer in range(teams.players):
        position = facing(vector(state, observer), forward(teams, observer))
        _paint_disc(observations[observer], position, PLAYER_RADIUS, SELF_COLOUR)


OBSERVERS = {"positions": observe_positions, "full": observe_full, "image": observe_image}


def observation_space(players: int, kind: str) -> spaces.Box:
    if kind == "image":
        return spaces.Box(0, 255, (IMAGE_HEIGHT, IMAGE_WIDTH, 3), np.uint8)
    return spaces.Box(-1, 1, (TO_OTHERS + 2 * (players - 1) + (2 if kind == "full" else 0),), np.float32)
