"""From a function that describes a task to a registered game."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints, overload

from pydantic import create_model

from interac_envs.description import Description
from interac_envs.game import InteracArguments, InteracGame
from soccer_zoo.core.errors import InputError
from soccer_zoo.core.registry import register_game
from soccer_zoo.core.settings import Real, Whole

Describe = Callable[..., Description]
RESERVED = {*InteracArguments.model_fields, "render_mode", "num_envs"}
NUMBERS: dict[Any, Any] = {int: Whole, float: Real}


def _arguments_of(describe: Describe) -> type[InteracArguments]:
    hints = get_type_hints(describe, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(describe).parameters.items():
        if name in RESERVED:
            raise InputError(f"{describe.__name__}: {name} is an argument of every task; use another name")
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InputError(
                f"{describe.__name__}: each argument needs a name of its own, unlike {parameter}"
            )
        hint = hints.get(name, Any)
        fields[name] = (
            NUMBERS.get(hint, hint),
            ... if parameter.default is parameter.empty else parameter.default,
        )
    model = create_model("Arguments", __base__=InteracArguments, __module__=describe.__module__, **fields)
    model.__qualname__ = f"{describe.__qualname__}.Arguments"
    return model


@overload
def register_task(describe: Describe, /) -> type[InteracGame]: ...
@overload
def register_task(
    *, id: str | None = None, painter: str | None = None
) -> Callable[[Describe], type[InteracGame]]: ...
def register_task(
    describe: Describe | None = None, /, *, id: str | None = None, painter: str | None = None
) -> Any:
    """Decorate a function that gives a `Description`; its arguments become the environment's.

    The id is by default `user/NAME-v0`. `painter` is "module:class" of a `TeamPainter` of your own.
    The function's name then stands for the game's class, which is how pickle finds it.
    """

    def register(describe: Describe) -> type[InteracGame]:
        if not inspect.isfunction(describe):
            raise InputError(
                f"register_task decorates a function, and takes id= by keyword; got {describe!r}"
            )
        members = {
            "__module__": describe.__module__,
            "__qualname__": describe.__qualname__,
            "__doc__": describe.__doc__ or "An interaction task.",
            "id": id or f"user/{describe.__name__}-v0",
            "painter": painter or InteracGame.painter,
            "Arguments": _arguments_of(describe),
            "describe": staticmethod(describe),
        }
        game_type: Any = type(describe.__name__, (InteracGame,), members)
        game_type.constructors = register_game(game_type)
        return game_type

    return register if describe is None else register(describe)
