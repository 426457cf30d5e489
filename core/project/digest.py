"""Telling image files apart by their bytes, whatever they are called."""

import hashlib
import os
from pathlib import Path

from ..io.images.reader import open_image_file

_BLOCK, _BLOCKS = 2**18, 512  # a file over 128 MB is sampled, so that a huge stack opens at once


def file_digest(image: Path) -> str:
    """Return the file's size, a colon and a hash of its bytes, or raise InputError."""
    digest = hashlib.sha256()
    with open_image_file(image) as file:
        size = file.seek(0, os.SEEK_END)
        for offset in range(0, size, max(_BLOCK, -(-size // _BLOCKS))):
            file.seek(offset)
            digest.update(file.read(_BLOCK))
    return f"{size}:{digest.hexdigest()}"


def size_in(digest: str) -> str:
    """Return the file's size that a digest begins with, which is much cheaper to compare."""
    return digest.partition(":")[0]
