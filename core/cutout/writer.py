"""Cut-outs of the visible objects as files: of one page, or of a folder as an export format."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ..io.datasets.names import Names, shortened
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer
from ..io.images.reader import read_image
from .cutout import cutout_file
from .layout import CutoutOptions
from .objects import PageObjects


def cutout_files(
    path: Path,
    objects: PageObjects,
    options: CutoutOptions,
    cancelled: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[Path, bytes]]:
    """Yield the name and bytes of each file: `path`, or one for each object with `-ID` added."""
    files = {path: list(objects.visible)}
    if options.each_object and objects.visible:
        files = {path.with_stem(shortened(f"{path.stem}-{n}")): [n] for n in objects.visible}
    for name, labels in files.items():
        mask, edges = objects.subject(labels)
        edges = replace(edges, **options.edges)
        yield (
            name,
            cutout_file(name, objects.picture, mask, edges, options.layout, cancelled=cancelled),
        )


class CutoutWriter(Writer):
    """Writes a folder's cut-outs. A page whose objects have all ended or are hidden gets none."""

    def __init__(self, names: Names, options: CutoutOptions, cancelled: Callable[[], bool]) -> None:
        super().__init__(names)
        self._options, self._cancelled = options, cancelled

    def write_page(self, out: Staging, sample: Sample, stem: str) -> None:
        if not sample.kept:
            return
        picture = read_image(sample.image, sample.page)
        objects = PageObjects(picture, sample.masks, sample.hidden, sample.kept, sample.edges)
        if objects.visible or picture.pages == 1:  # which then says why it is skipped
            path = Path(stem + self._options.suffix)
            for name, data in cutout_files(path, objects, self._options, self._cancelled):
                out.write(f"cutouts/{name}", data)
