"""Recording pictures to a GIF or MP4 file, one at a time and with no display."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import imageio_ffmpeg

from soccer_zoo.core.errors import InputError
from soccer_zoo.core.files import atomic_path, atomic_write
from soccer_zoo.core.viewer.canvas import Canvas
from soccer_zoo.core.viewer.gif import GifWriter

FRAME_RATE = 20  # a GIF counts hundredths of a second, so this divides 100
# Takes a picture, and the number of frames for which it stays.
Recorder = Callable[[Canvas, int], None]


@contextmanager
def _gif(path: Path, size: tuple[int, int]) -> Iterator[Recorder]:
    with atomic_write(path) as file, closing(GifWriter(file, size)) as writer:
        yield lambda canvas, frames: writer.add(canvas.bgrx(), frames * 100 // FRAME_RATE)


@contextmanager
def _mp4(path: Path, size: tuple[int, int]) -> Iterator[Recorder]:
    with atomic_path(path) as scratch:
        # A folder that cannot be written fails here by name, not later as a broken pipe.
        scratch.touch()
        encoder = imageio_ffmpeg.write_frames(
            scratch,
            size,
            pix_fmt_in="bgr0",
            fps=FRAME_RATE,
            quality=None,
            macro_block_size=1,
            # H.264 needs even sides.
            output_params=["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-preset", "veryfast", "-crf", "20"],
        )

        def add(canvas: Canvas, frames: int) -> None:
            pixels = canvas.bgrx()
            for _ in range(frames):
                encoder.send(pixels)

        with closing(encoder):
            encoder.send(None)
            yield add


FORMATS = {".gif": _gif, ".mp4": _mp4}


@contextmanager
def recording(path: str | os.PathLike[str], size: tuple[int, int]) -> Iterator[Recorder]:
    """A function that adds a picture. The file appears only if the block succeeds."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"a recording should end in {' or '.join(FORMATS)}, not {path.name!r}")
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    with FORMATS[path.suffix.lower()](path, size) as recorder:
        yield recorder
