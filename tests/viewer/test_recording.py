"""Recordings are read back by Pillow's and ffmpeg's decoders."""

import gc
import tracemalloc

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from soccer_zoo import InputError
from soccer_zoo.core.viewer import Canvas
from soccer_zoo.core.viewer.recording import recording

SIZE = (101, 75)


def random_boxes(count, seed):
    rng, canvas = np.random.default_rng(seed), Canvas(SIZE)
    for _ in range(count):
        canvas.box([*rng.integers(0, 70, 2), *rng.integers(1, 40, 2)], tuple(rng.integers(0, 256, 3)))
        yield canvas


@pytest.mark.parametrize("seed", range(3))
def test_a_gif_of_flat_colours_is_exact(tmp_path, seed):
    shown = []
    with recording(tmp_path / "a.gif", SIZE) as record:
        for number, canvas in enumerate(random_boxes(20, seed)):
            record(canvas, 1)
            record(canvas, number)
            shown.append(canvas.pixels())
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [
            (np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
    assert np.array_equal([pixels for pixels, _ in frames], shown)
    assert [duration for _, duration in frames] == [50 * (number + 1) for number in range(20)]


def test_an_mp4_has_every_frame_in_its_colours(tmp_path):
    with recording(tmp_path / "a.MP4", SIZE) as record:
        for canvas in random_boxes(10, 0):
            record(canvas, 3)
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "a.MP4")
    assert (about["size"], about["fps"], len(frames)) == ((102, 76), 20, 30)
    last = np.frombuffer(frames[-1], np.uint8).reshape(76, 102, 3)[:75, :101]
    assert np.median(abs(last.astype(int) - canvas.pixels())) < 4


def test_a_long_gif_takes_no_more_memory(tmp_path):
    def held(frames):
        tracemalloc.start()
        with recording(tmp_path / "a.gif", SIZE) as record:
            for canvas in random_boxes(frames, 0):
                record(canvas, 1)
            gc.collect()
            size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size

    one_picture = 4 * SIZE[0] * SIZE[1]
    assert held(1000) - held(300) < one_picture


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_an_interrupted_recording_changes_nothing(tmp_path, name):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt), recording(tmp_path / name, SIZE) as record:
        record(Canvas(SIZE), 5)
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.gif or \.mp4"), recording(tmp_path / "a.avi", SIZE):
        pass
