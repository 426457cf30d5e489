"""Which planes of an OME data set lie in one TIFF file, and in which of its directories."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
import tifffile

from ...arrays import Int64s
from ...errors import InputError
from ...image.palette import Colour

ABSENT = -1
_MOST_PLANES = 10**8  # bounds the table that a damaged size would ask for


class Channel(NamedTuple):
    """What a file says of one channel: its name, which may be empty, and its display colour."""

    name: str
    colour: Colour | None


class OmeImage(NamedTuple):
    """Where the planes of one OME image lie in a file, and what its metadata says of them."""

    axes: str  # of `directories`, slowest first
    directories: Int64s  # the IFD of each plane, or ABSENT
    attributes: dict[str, str]  # of its `Pixels` element
    channels: tuple[Channel, ...]


def ome_images(tiff: tifffile.TiffFile, path: Path) -> list[OmeImage]:
    """Return the images that have planes in the file at `path`, without other files' planes."""
    try:
        root = fromstring(tiff.pages.first.description)
        own_id, root = root.get("UUID"), _full_metadata(root, path)
    except ParseError:
        return []
    files = [(link.text, link.get("FileName")) for link in root.iterfind(".//{*}TiffData/{*}UUID")]
    # A file keeps its UUID when it is renamed, so its name counts only where that is missing.
    own = {file for file in files if own_id and file[0] == own_id}
    own = own or {file for file in files if file[1] == path.name}
    if not own and len(set(files)) == 1:
        own = set(files)
    images = (_image(pixels, own, tiff) for pixels in root.iterfind(".//{*}Pixels"))
    return [image for image in images if (image.directories != ABSENT).any()]


def _full_metadata(root: Element, path: Path) -> Element:
    """Return the OME-XML `root`, or that of the companion file that its `BinaryOnly` names."""
    for link in root.iterfind("{*}BinaryOnly"):
        master = path.parent / Path(link.get("MetadataFile", "")).name
        if master.is_file() and master.suffix.lower() in (".ome", ".xml"):
            return fromstring(master.read_bytes())
        if master.is_file():
            return fromstring(tifffile.tiffcomment(master) or "")
    return root


def _image(
    pixels: Element, own: set[tuple[str | None, str | None]], tiff: tifffile.TiffFile
) -> OmeImage:
    """Locate the planes of one `Pixels` element.

    `own` holds the (UUID, file name) pairs by which the metadata refers to this file.
    """
    axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
    sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in axes}
    # RGB is three channels in one plane.
    channel = pixels.find("{*}Channel[@SamplesPerPixel]")
    samples = (
        tiff.pages.first.samplesperpixel if channel is None else channel.get("SamplesPerPixel")
    )
    sizes["C"] = max(sizes["C"] // int(samples or 1), 1)
    if np.prod([*sizes.values()], dtype=float) > _MOST_PLANES:
        raise InputError("the file is damaged (its OME metadata claims too many planes)")
    directories, shared = np.full([*sizes.values()], ABSENT), False
    flat = directories.reshape(-1)
    for data, first in _blocks(pixels, sizes):
        link = data.find("{*}UUID")
        if link is not None and (link.text, link.get("FileName")) not in own:
            shared = True
            continue
        length = int(data.get("PlaneCount", data.get("NumPlanes", "IFD" in data.attrib)))
        block = flat[first : first + (length or len(tiff.pages))]
        block[:] = int(data.get("IFD", 0)) + np.arange(len(block))
    channels = tuple(map(_channel, pixels.iterfind("{*}Channel")))
    image = OmeImage(axes, directories, pixels.attrib, channels)
    return _own_part(image) if shared and (flat != ABSENT).any() else image


def _channel(element: Element) -> Channel:
    """Read a `Channel` element, whose colour is RGBA in one signed integer."""
    name = element.get("Name", "")
    try:
        red, green, blue, _ = (int(element.get("Color", "")) % 2**32).to_bytes(4, "big")
    except ValueError:
        return Channel(name, None)
    return Channel(name, (red, green, blue))


def _blocks(pixels: Element, sizes: dict[str, int]) -> Iterator[tuple[Element, int]]:
    """Yield each `TiffData` element, with the flat index of the first plane that it describes."""
    for data in pixels.iterfind("{*}TiffData"):
        first = 0
        for axis, size in sizes.items():
            first = first * size + int(data.get(f"First{axis}", 0))
        yield data, first


def _own_part(image: OmeImage) -> OmeImage:
    """Return the image without the times, slices and channels that lie wholly in other files."""
    kept = [np.unique(indices) for indices in np.nonzero(image.directories != ABSENT)]
    part = image.directories[np.ix_(*kept)]
    channel = image.axes.index("C")
    channels = tuple(each for n, each in enumerate(image.channels) if n in kept[channel])
    if (part != ABSENT).all():
        return image._replace(directories=part, channels=channels)
    # The file ends in mid-stack, so its pages form no grid.
    pages = np.moveaxis(part, channel, -1).reshape(-1, part.shape[channel])
    return OmeImage("IC", pages[(pages != ABSENT).any(axis=1)], image.attributes, channels)
