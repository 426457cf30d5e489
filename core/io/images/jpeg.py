"""Decoding JPEG files, and telling a truncated one from one that only lacks its end marker."""

import re
from typing import NamedTuple

import imagecodecs
import numpy as np

from ...arrays import Pixels
from .damage import damaged

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # restart markers are part of a scan
_START_OF_IMAGE, _START_OF_SCAN = 0xD8, 0xDA
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = {0xC2, 0xC6, 0xCA, 0xCE}
_FILL = 128  # libjpeg's grey for the blocks that it has no data for
_NOISE = bytes(range(1, 255))
# Something for the decoder to find, whichever restart marker it waits for.
_PADDING = _NOISE + b"".join(bytes([0xFF, 0xD0 + n]) + _NOISE for n in range(8))
_INCOMPLETE = "part of the picture is missing"


class _Stream(NamedTuple):
    data: bytes  # up to the end of the last scan
    is_ended: bool  # by the end marker


def decode_jpeg(data: bytes) -> Pixels:
    """Return a JPEG's (H, W) or (H, W, C) stored values. Raises InputError if it is cut short."""
    stream = _stream(data)
    pixels = imagecodecs.jpeg8_decode(stream.data + _END)
    # A picture is whole if the decoder has finished before the data has, and so reads no padding.
    if not stream.is_ended or (pixels[-1, -1] == _FILL).all():
        padded = imagecodecs.jpeg8_decode(stream.data + _PADDING + _END)
        if not np.array_equal(pixels, padded):
            raise damaged(_INCOMPLETE)
    return pixels


def without_trailer(data: bytes) -> bytes:
    """Return the file up to the end of its last scan, then an end marker."""
    return _stream(data).data + _END


def _stream(data: bytes) -> _Stream:
    """Walk the markers to the end of the picture. Raises InputError if a scan is missing."""
    position, progressive = 2, False
    wanted: set[tuple[int, int]] | None = None  # components and coefficients still to come
    while found := _MARKER.search(data, position):
        code, start = found[0][1], found.end()
        if found[0] == _END or wanted == set():
            return _Stream(data[: found.start()], found[0] == _END)
        if code < min(_FRAMES) or code == _START_OF_IMAGE:
            raise damaged(_INCOMPLETE)
        position = start + int.from_bytes(data[start : start + 2])
        body = data[start + 2 : position]
        if code in _FRAMES:
            progressive = code in _PROGRESSIVE
            wanted = {(component, n) for component in body[6::3] for n in range(64)}
        elif code == _START_OF_SCAN and wanted:
            first, last, bits = body[-3:] if progressive else (0, 63, 0)
            if not bits & 0x0F:  # the scan brings its coefficients' last bit
                wanted -= {(c, n) for c in body[1:-3:2] for n in range(first, last + 1)}
    if wanted != set():
        raise damaged(_INCOMPLETE)
    # An unfinished copy is often filled up with zeros, which would decode as blocks.
    return _Stream(data[: len(data.rstrip(b"\0")) + 2], False)
