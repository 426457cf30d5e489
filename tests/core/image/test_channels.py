from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from scribblecut.core.image.channels import COLOURS, ChannelLooks, Levels, usual_colours
from scribblecut.core.image.display import auto_contrast, to_display
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.images.reader import read_image

PLANES = np.arange(2 * 20 * 30, dtype=np.uint16).reshape(2, 20, 30)
RAMP = np.arange(256, dtype=np.uint8)


def table(*colour):
    return (RAMP * (np.array(colour)[:, None] / 255)).astype(np.uint8)


def sample(top, path="a/1.tif", dtype=np.uint16):
    pixels = np.zeros((10, 10), dtype)
    pixels[5:] = top
    return replace(Picture.of(pixels), path=Path(path), format="TIFF")


def white_levels(looks, *pictures):
    for picture in pictures:
        looks.turn_to(picture, auto_contrast(picture))
        yield looks.levels(0).white


@pytest.mark.parametrize(
    ("options", "colours"),
    [
        ({"LUTs": [table(255, 0, 0), table(0, 255, 255)]}, ["Red", "Cyan"]),
        ({"LUTs": [table(255, 255, 255)] * 2}, ["Green", "Magenta"]),
        ({"LUTs": [table(255, 0, 0)[:, ::-1], table(0, 255, 0)]}, ["Magenta", "Green"]),
        ({"Labels": ["mCherry", "Hoechst 33342"]}, ["Red", "Blue"]),
        ({"Channel": {"Color": [-65281, 0xFF00FF]}}, ["Yellow", "Green"]),
        ({"Channel": {"Color": [-1, -1], "Name": ["actin", "EGFP"]}}, ["Magenta", "Green"]),
        ({"Channel": {"Color": ["blue", 0], "Name": ["Far red", "DIC"]}}, ["Magenta", "Grey"]),
    ],
)
def test_channels_have_their_files_colours_or_else_customary_ones(tmp_path, options, colours):
    kind = {"ome" if "Channel" in options else "imagej": True}
    tifffile.imwrite(tmp_path / "a.tif", PLANES, metadata={"axes": "CYX", **options}, **kind)
    picture = read_image(tmp_path / "a.tif")
    assert list(usual_colours(picture)) == [COLOURS[name] for name in colours]
    unnamed = Picture.of(np.moveaxis(PLANES, 0, 2))
    assert np.array_equal(to_display(picture), to_display(unnamed))  # as models see it


def test_one_channel_has_the_colour_of_imagejs_palette(tmp_path):
    palette = table(0, 255, 0).astype(np.uint16) << 8
    tifffile.imwrite(tmp_path / "a.tif", np.tile(RAMP, (4, 1)), imagej=True, colormap=palette)
    assert usual_colours(read_image(tmp_path / "a.tif")) == (COLOURS["Green"],)


def test_automatic_levels_only_widen_and_start_afresh_in_another_folder():
    pictures = sample(500), sample(2000), sample(500), sample(300, "b/1.tif")
    assert list(white_levels(ChannelLooks(), *pictures)) == [500, 2000, 2000, 300]


def test_chosen_levels_hold_in_every_folder_but_not_for_another_type_of_pixel():
    looks = ChannelLooks()
    assert list(white_levels(looks, sample(500))) == [500]
    looks.set_levels(0, Levels(0, 800))
    pictures = sample(2000), sample(300, "b/1.tif"), sample(0.5, dtype=np.float32)
    assert list(white_levels(looks, *pictures)) == [800, 800, 0.5]
