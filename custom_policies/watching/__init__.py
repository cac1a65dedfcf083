"""Watching players: in a window, at the keyboard, or on film."""

from custom_policies.watching.session import Watched, watch

__all__ = ["Watched", "watch"]
