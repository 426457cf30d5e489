"""A stack's pages in ImageJ's order, which matches the pages of two files stored differently."""

import numpy as np

from ...arrays import Integers
from ...image.picture import Header


def hyperstack(source: Header) -> tuple[str, Integers]:
    """Return ImageJ's axes, which are time and then slices, and the page at each place on them."""
    pages, names = np.arange(source.pages), "".join(name for name, _ in source.axes)
    if source.pages == 1:
        return "", pages.reshape(())
    if len(names) < 2:
        return "T" if names == "T" else "Z", pages
    pages = pages.reshape([size for _, size in source.axes])
    slices = names.index("Z") if "Z" in names else names.rindex("I")
    return "TZ", np.moveaxis(pages, slices, -1).reshape(-1, pages.shape[slices])
