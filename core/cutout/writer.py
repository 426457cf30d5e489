"""A cut-out for each labelled page, as an export format."""

from pathlib import Path

from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer
from ..io.images.reader import read_image
from .cutout import cutout_file


class CutoutWriter(Writer):
    """A page on which every object has ended gets no file."""

    grow, crop = 0, False

    def write_page(self, out: Staging, sample: Sample, stem: str) -> None:
        if sample.kept:
            name, picture = f"cutouts/{stem}.png", read_image(sample.image, sample.page)
            out.write(
                name, cutout_file(Path(name), picture, sample.kept, grow=self.grow, crop=self.crop)
            )
