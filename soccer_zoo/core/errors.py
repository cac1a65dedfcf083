"""The error that a user's mistake raises, and its wording."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause."""


def canonical(name: str) -> str:
    """A name as typed (`Minimax-Q`) in the form that tables of names use (`minimax_q`)."""
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one if any is close."""
    names = {canonical(candidate): candidate for candidate in known}
    nearest = difflib.get_close_matches(canonical(str(name)), names, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {names[nearest[0]]!r}?")
    listed = list(names.values())
    choices = ", ".join(listed[:20]) + (", …" if len(listed) > 20 else "")
    return InputError(f"unknown {what} {name!r}; choose from {choices or 'nothing: none is taken'}")
