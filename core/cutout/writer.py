"""Cut-outs of the visible objects as files: of one page, or of a folder as an export format."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..image.picture import Picture
from ..io.datasets.names import Names, shortened
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer
from ..io.images.reader import read_image
from ..masks.edges import EdgeOptions
from ..masks.objects import Masks, flatten
from ..masks.runs import Runs
from .cutout import cutout_file
from .layout import CutoutOptions


def visible_masks(masks: Masks, hidden: Set[int], kept: Runs) -> Masks:
    """Each object that is not hidden, whole, but only where the page's final labels are `kept`."""
    shown = {label: mask.where(kept) for label, mask in masks.items() if label not in hidden}
    return {label: mask for label, mask in sorted(shown.items()) if mask}


def together(picture: Picture, masks: Masks) -> Runs:
    if not masks:
        name = picture.path or "the image"
        raise InputError(
            f"{name}: the mask is empty or its objects are hidden, so nothing is cut out"
        )
    return flatten(masks, picture.shape)


def cutout_files(
    path: Path,
    picture: Picture,
    masks: Masks,
    edges: EdgeOptions,
    options: CutoutOptions,
    cancelled: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[Path, bytes]]:
    """The bytes for `path` or, for each object, those for its name with `-ID` added."""
    whole, edges = together(picture, masks), replace(edges, **options.edges)
    if not options.each_object:
        yield path, cutout_file(path, picture, whole, edges, options.layout, cancelled=cancelled)
        return
    for label, mask in masks.items():
        own = path.with_stem(shortened(f"{path.stem}-{label}"))
        yield own, cutout_file(own, picture, mask, edges, options.layout, cancelled=cancelled)


class CutoutWriter(Writer):
    """A page on which every object has ended gets no file."""

    def __init__(self, names: Names, options: CutoutOptions, cancelled: Callable[[], bool]) -> None:
        super().__init__(names)
        self._options, self._cancelled = options, cancelled

    def write_page(self, out: Staging, sample: Sample, stem: str) -> None:
        masks = visible_masks(sample.masks, sample.hidden, sample.kept)
        if masks or (sample.kept and sample.header.pages == 1):  # which then says why it is skipped
            path, picture = Path(stem + self._options.suffix), read_image(sample.image, sample.page)
            files = cutout_files(path, picture, masks, sample.edges, self._options, self._cancelled)
            for name, data in files:
                out.write(f"cutouts/{name}", data)
