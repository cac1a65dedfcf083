"""A GIF written as it goes. Each frame holds only the pixels that changed, so files stay small.

Pillow's own animation writer keeps every frame in memory; here it only compresses them.
"""

import struct
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

UNCHANGED = 0  # the transparent palette entry
KEEP_PICTURE = 1  # the disposal method that draws the next frame over this one
LONGEST_DELAY = 0xFFFF
# A small change is a few flat colours and their soft edges; a larger palette would outweigh it.
FEW_PIXELS, FEW_COLOURS, MANY_COLOURS = 20_000, 63, 255
LOOP_FOR_EVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"


def _reduced(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An RGB palette for BGRX words, and each word's entry.

    Entries are colours of the picture, never averages, so that grass redrawn behind a player leaves no trail.
    """
    words, counts = np.unique(pixels, return_counts=True)
    colours = words.view(np.uint8).reshape(-1, 4)[:, 2::-1]
    points = colours.T.astype(np.float32, order="C")
    errors, entries = np.full(len(words), np.inf, np.float32), np.zeros(len(words), np.uint8)
    chosen = [int(np.argmax(counts))]
    for entry in range(FEW_COLOURS if len(pixels) < FEW_PIXELS else MANY_COLOURS):
        distances = np.sqrt(np.square(points - points[:, chosen[-1], None]).sum(axis=0))
        entries[distances < errors] = entry
        np.minimum(errors, distances, out=errors)
        chosen.append(int(np.argmax(errors * counts)))
        if not errors[chosen[-1]]:
            break
    return colours[chosen[:-1]], entries[np.searchsorted(words, pixels)]


class GifWriter:
    def __init__(self, file: BinaryIO, size: tuple[int, int]) -> None:
        self._file, self._shape = file, size[::-1]
        self._shown: np.ndarray | None = None
        # A frame waits until its delay is known: repeats of it only make it last longer.
        self._waiting: tuple[Image.Image, tuple[int, int]] | None = None
        self._delay = 0
        file.write(b"GIF89a" + struct.pack("<HH3x", *size) + LOOP_FOR_EVER)

    def add(self, bgrx: bytes, hundredths: int) -> None:
        picture = np.frombuffer(bgrx, np.uint32).reshape(self._shape)
        changed = np.ones(self._shape, bool) if self._shown is None else picture != self._shown
        self._shown = picture
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        if len(rows):
            self._flush()
            area = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
            palette, entries = _reduced(picture[area][changed[area]])
            indices = np.full(changed[area].shape, UNCHANGED, np.uint8)
            indices[changed[area]] = entries + 1
            image = Image.fromarray(indices)
            image.putpalette(bytes(3) + palette.tobytes())
            self._waiting = image, (int(columns[0]), int(rows[0]))
        self._delay += hundredths

    def _flush(self) -> None:
        if self._waiting is not None:
            chunks = GifImagePlugin.getdata(
                *self._waiting,
                duration=10 * min(self._delay, LONGEST_DELAY),
                transparency=UNCHANGED,
                disposal=KEEP_PICTURE,
                include_color_table=True,
            )
            self._file.writelines(chunks)
            chunks.clear()  # Pillow keeps them in a reference cycle
        self._delay = 0

    def close(self) -> None:
        self._flush()
        self._file.write(b";")
