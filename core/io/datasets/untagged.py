"""JPEG and PNG files without their tags, which can say where and by whom a photo was taken.

The compressed pixels are copied, not coded again. None means that the file is not plain enough.
"""

import re

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # the rest are padding, or part of a scan
_END = 0xD9
# Application data and comments, but for JFIF's and Adobe's, which say how the colours are coded.
_TAGS = {*range(0xE0, 0xF0), 0xFE} - {0xE0, 0xEE}
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_SIGNATURE, _DEPTH_AT = 8, 24  # bytes into a PNG


def untagged_jpeg(data: bytes) -> bytes | None:
    """Return a JPEG without its tags, and without what follows it, such as a phone's clip."""
    kept, at = [data[:2]], 2
    while found := _MARKER.search(data, at):
        start, marker = found.start(), found[0][1]
        kept.append(data[at:start])
        if marker == _END:
            return b"".join([*kept, found[0]])
        at = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker not in _TAGS:
            kept.append(data[start:at])
    return None


def untagged_png(data: bytes) -> bytes | None:
    """Return a PNG without its tags, or None unless it is opaque and has at most 8 bits."""
    kept, at = [data[:_SIGNATURE]], _SIGNATURE
    while data[_DEPTH_AT] <= 8 and (kind := data[at + 4 : at + 8]) not in (b"", b"tRNS"):
        start, at = at, at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PIXEL_CHUNKS:
            kept.append(data[start:at])
        if kind == b"IEND":
            return b"".join(kept)
    return None
