"""Label pictures and stacks as ImageJ TIFFs."""

from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import tifffile

from ...image.picture import Header
from ...masks.runs import Runs
from ..images.hyperstack import hyperstack
from ..images.tiff_scale import imagej_unit


def write_label_stack(file: BinaryIO, labels: Mapping[int, Runs], source: Header) -> None:
    """Write a plane for each page of `source`, with its calibration. Pages not in `labels` are 0.

    The planes are made one at a time, so that a long stack needs no more memory than a short one.
    """
    top = max(int(page.values.max()) for page in labels.values())
    dtype = np.min_scalar_type(top) if top < 2**16 else np.dtype(np.float32)  # ImageJ's 32 bits
    axes, pages = hyperstack(source)
    blank, scale = Runs.empty(source.shape), source.pixel_size
    tifffile.imwrite(
        file,
        (labels.get(page, blank).dense(dtype) for page in pages.ravel().tolist()),
        shape=(*pages.shape, *source.shape),
        dtype=dtype,
        imagej=True,
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(1 / scale.width, 1 / scale.height) if scale else None,
        # Without a display range it would open all black.
        metadata={"axes": f"{axes}YX", "min": 0, "max": max(top, 1), **_calibration(source)},
    )


def time_and_slice(source: Header, page: int) -> tuple[int | None, int | None]:
    """Return a page's time point and slice, from 0. An axis that the stack lacks gives None."""
    axes, pages = hyperstack(source)
    place = dict(zip(axes, np.argwhere(pages == page)[0].tolist(), strict=True)) if axes else {}
    return place.get("T"), place.get("Z")


def volume_pages(source: Header) -> list[int]:
    """Return the numbers of a header's own page and of the other slices of its time point."""
    axes, pages = hyperstack(source)
    rows = pages.reshape(-1, pages.shape[-1] if "Z" in axes else 1)
    return list(rows[(rows == source.page).any(axis=1)][0].tolist())


def _calibration(source: Header) -> dict[str, str | float]:
    """Return the entries of ImageJ's description that give the unit and the steps between pages."""
    unit = source.pixel_size and imagej_unit(source.pixel_size.unit)
    entries = {"unit": unit, "spacing": source.slice_spacing, "finterval": source.frame_interval}
    return {name: value for name, value in entries.items() if value}
