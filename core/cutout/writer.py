"""Cut-outs of the visible objects as files: of one page, or of a folder as an export format."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ..io.datasets.names import shortened
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import ExportRequest, Writer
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
    if options.each_object and objects.visible:
        named = (
            (path.with_stem(shortened(f"{path.stem}-{label}")), mask, edges)
            for label, mask, edges in objects.each()
        )
    else:
        named = ((path, mask, edges) for mask, edges in [objects.subject()])
    for name, mask, edges in named:
        edges = replace(edges, **options.edges)
        yield (
            name,
            cutout_file(name, objects.picture, mask, edges, options.layout, cancelled=cancelled),
        )


class CutoutWriter(Writer):
    """Writes a folder's cut-outs. A page whose objects have all ended or are hidden gets none."""

    def __init__(self, request: ExportRequest) -> None:
        super().__init__(request)
        options, self._cancelled = request.options, request.cancelled
        self._options = options if isinstance(options, CutoutOptions) else CutoutOptions()
        if options:
            self.kind = self._options.set_name

    def write_page(self, out: Staging, sample: Sample, stem: str) -> None:
        if not sample.objects:
            return
        picture = read_image(sample.image, sample.page)
        objects = PageObjects(picture, sample.content, sample.work.hidden)
        if objects.visible or picture.pages == 1:  # which then says why it is skipped
            path = Path(stem + self._options.suffix)
            for name, data in cutout_files(path, objects, self._options, self._cancelled):
                out.write(f"cutouts/{name}", data)
