"""Pictures of a match. Importing this package imports pygame, so games only name their painter."""

import os

# pygame's greeting would spoil a command's JSON output.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

from soccer_zoo.core.viewer.canvas import Canvas
from soccer_zoo.core.viewer.painter import Painter, painter_for
from soccer_zoo.core.viewer.scene import Overlay, Scene

__all__ = ["Canvas", "Overlay", "Painter", "Scene", "painter_for"]
