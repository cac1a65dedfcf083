"""The pace at which scenes go on film."""

from soccer_zoo.core.viewer import Painter, Scene
from soccer_zoo.core.viewer.recording import FRAME_RATE, Recorder

KICK_OFF_SECONDS, FULL_TIME_SECONDS = 0.6, 1.4


def pause_after(scene: Scene) -> float:
    """The seconds for which a scene stays, once its move has been shown."""
    return FULL_TIME_SECONDS if scene.ended else KICK_OFF_SECONDS if scene.clock == 0 else 0.0


def film(recorder: Recorder, painter: Painter, scene: Scene) -> None:
    frames = max(1, round(FRAME_RATE / painter.game.frames_per_second))
    moving = frames - 1 if painter.smooth and scene.clock > 0 else 0
    for frame in range(moving):
        recorder(painter.picture(scene._replace(progress=(frame + 1) / frames)), 1)
    recorder(painter.picture(scene), frames - moving + round(FRAME_RATE * pause_after(scene)))
