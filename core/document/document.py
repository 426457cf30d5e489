"""Every edit that the user can make to an image's work, each as one undoable step."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..image.pixel_size import PixelSize
from ..io.datasets.sample import Category, Sample
from ..io.images.reader import read_header
from ..masks.checks import checked_labels, checked_stroke, dense_labels
from ..masks.objects import chosen, flatten
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke, Tool
from ..measure.region_options import DEFAULT_SPLIT, RegionEdit
from ..predictors.models import Assist, model_name
from ..settings import checked_channels, require_whole
from .classes import Classes
from .page import Cleanup, Edit, Page, changed_settings
from .page_history import PageHistory
from .propagation import Propagation
from .regions import final_labels, page_regions
from .store import Store
from .work import Item

if TYPE_CHECKING:
    from ..measure.table import Row
    from ..predictors.contract import Predictor


class Document(PageHistory):
    """The work on one image or stack. Use it from one thread. Pages count from 0.

    Examples
    --------
    >>> document = Document.open("cat.jpg")  # doctest: +SKIP
    >>> document.draw([(120, 80), (180, 95)], label=1, radius=4)  # doctest: +SKIP
    >>> document.mask().shape  # doctest: +SKIP
    (300, 451)
    """

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        assist: Assist = False,
        predictor: "Predictor | None" = None,
        allow_changed: bool = False,
    ) -> "Document":
        """Open an image with its saved work, if it has any.

        Parameters
        ----------
        assist : bool, str or path
            Solve new edits with assist: True for the default model, or a model's name or folder.
        predictor : Predictor, optional
            Replaces the built-in predictor.
        allow_changed : bool
            Accept saved work although the image's pixels have changed since.

        Raises
        ------
        InputError
            If the image or its saved work cannot be used.
        """
        image = Path(path).absolute()
        read_header(image)
        document = cls(Store(image, Classes(image.parent)), assist=assist, predictor=predictor)
        if document.store.problem:
            raise InputError(document.store.problem)
        if document.changed_pages and not allow_changed:
            raise InputError(f"{document.store.change_notice}; give allow_changed=True to use it")
        document._show(document._with_changes_accepted())
        return document

    def draw(
        self,
        points: ArrayLike,
        label: int = 1,
        radius: float = 4,
        page: int = 0,
        *,
        tool: str = Tool.BRUSH,
    ) -> None:
        """One stroke through (x, y) `points`, for an object's `label` or for BACKGROUND.

        `tool` is "brush", "eraser", "exact" or "lasso".
        """
        self.add_stroke(checked_stroke(label, radius, points, tool), page)

    def set_mask(self, labels: ArrayLike, page: int = 0) -> None:
        """Start a page again from an (H, W) array of labels. Locked objects stay."""
        self.import_mask(checked_labels("labels", labels, self.page(page).shape, 0), page)

    def adjust(
        self,
        label: int,
        *,
        k: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        page: int | None = None,
    ) -> None:
        """Change one object's settings, on one page or on all. New objects start from them."""
        label = _object_id(label)
        given = {"k": k, "beta": beta, "gamma": gamma}
        changes = {name: value for name, value in given.items() if value is not None}
        if page is not None:
            self.configure(page, changes, [label])
            return
        work = self.committed
        pages = {
            index: old.configured(changes, {label} - work.locked)
            for index, old in work.pages.items()
            if label in old.objects or not old.all_at_once
        }
        self._edit(pages, settings=changed_settings(work.settings, changes))

    def refine(
        self, points: ArrayLike, radius: float = 20, page: int = 0, *, erase: bool = False
    ) -> None:
        """One stroke of the refine brush, under which the cut-out's alpha is estimated afresh.

        With `erase` it rubs out the refining and the automatic hair under it instead.
        """
        stroke = checked_stroke(BACKGROUND if erase else 1, radius, points, Tool.BRUSH)
        self.set_edges(page, refined=(*self.page(page).edges.refined, stroke))

    def set_edges(self, page: int = 0, **options: Any) -> None:
        """Change the `kind`, `feather` or `grow` of the cut-out's edge on a page that has work."""
        old = self.page(page)
        self._change({page: replace(old, edges=replace(old.edges, **options))})

    def merge(self, labels: Sequence[int], page: int = 0) -> None:
        """Make the objects one, with the first's id and class, on every page.

        Their masks stay as they are, and their strokes go. The merge counts as work on `page`.
        """
        labels = list(dict.fromkeys(map(_object_id, labels)))
        self._require_changeable(labels, page)
        work, pages = self.committed, {}
        for index, old in work.pages.items():
            if old.objects & set(labels[1:]):
                union = flatten(chosen(old.masks, labels), old.shape).mapped(np.sign)
                new = old.replaced(labels, {labels[0]: union} if union else {})
                pages[index] = replace(new, automatic=None) if index == page else new
        gone = set(labels) - {labels[0]}
        self._remove(pages, objects=tuple(item for item in work.objects if item.id not in gone))

    def split(self, label: int, page: int = 0) -> list[int]:
        """Make an object of each of its separate parts on one page, and return their ids.

        The largest part keeps the id. All keep the class, none is a crowd, and the strokes go.
        """
        from ..masks.cleanup import separate_parts  # loads numba

        label = _object_id(label)
        self._require_changeable([label], page)
        old, item = self.page(page), self.committed.item(label)
        parts = separate_parts(old.masks[label]) if label in old.masks else []
        if item is None or len(parts) < 2:
            return [label]
        labels = [label, *range(self.next_label, self.next_label + len(parts) - 1)]
        new = replace(old.replaced([label], dict(zip(labels, parts, strict=True))), automatic=None)
        objects = self._objects_with(labels, item.class_id)
        objects = tuple(replace(o, crowd=False) if o is item else o for o in objects)
        self._remove({page: new}, objects=objects)
        return labels

    def mask(self, page: int = 0) -> Array:
        """The finished (H, W) labels: 0 for background, as uint8, or int16 past label 255."""
        return dense_labels(self.labels(page))

    def propagate(self, along: str = "both") -> None:
        """Carry the objects from the pages that have work to those that have none, as one step.

        In a hyperstack, `along` is "slices", "time" or "both". Pages that an earlier call filled
        are done again only where their key pages have changed.
        """
        self.finish()
        propagation, run = Propagation.in_stack(self.store.image, self.committed, along), object()
        for result in propagation.results(model_name(self._assist)):
            self.put([result], run)

    def measure(self) -> "list[Row]":
        """The rows of the CSV export, each a dictionary by column."""
        from ..measure.table import table_rows  # loads SciPy

        return table_rows(self.samples(self.committed.pages))

    def save(self) -> None:
        """Write the work beside the image, where the window and the command line find it."""
        self.finish()
        self.store.save(self.committed, verify=True)

    # The rest serves the window, the command line and exports.

    @property
    def next_label(self) -> int:
        """The id that the next new object gets."""
        return max((item.id for item in self.committed.objects), default=0) + 1

    @property
    def scale(self) -> PixelSize | None:
        """The user's own for this image or else for its folder, which overrules the file's."""
        classes = self.store.classes
        return self.work.scale or (classes.scaling(self.store.image).scale if classes else None)

    @property
    def default_scale(self) -> PixelSize | None:
        """The folder's pixel size for the files that state none."""
        classes = self.store.classes
        return classes.scaling(self.store.image).default_scale if classes else None

    def labels(self, page: int) -> Runs:
        return final_labels(self.finished(page), self.committed.regions)

    def samples(self, pages: Iterable[int]) -> list[Sample]:
        """Some of the pages that have work, in order, as exports take them."""
        samples = []
        for index in sorted(pages):
            page = self.finished(index)
            samples.append(self.sampler(index, page)())
            self._require_shape(index, page, samples[-1].header.shape)
        return samples

    def sampler(self, index: int, page: Page) -> Callable[[], Sample]:
        """Makes a solved page's sample as things stand now. It may be called on any thread."""
        work, classes = self.committed, self.store.classes or Classes(self.store.image.parent)
        entries = {
            item.id: classes[item.class_id] for item in work.objects if item.id in page.masks
        }
        scale, default = self.scale, self.default_scale
        if default and not (scale or read_header(self.store.image, index).pixel_size):
            scale = default
        sample = partial(
            Sample,
            image=self.store.image,
            page=index,
            categories={label: Category(c.id, c.name, c.colour) for label, c in entries.items()},
            scale=scale,
            done=index in work.done,
            masks=page.masks,
            crowds=frozenset(item.id for item in work.objects if item.crowd),
            hidden=work.hidden,
            edges=page.cutout_edges,
        )
        return lambda: sample(mask=page.labels, regions=page_regions(page, work.regions))

    def add_stroke(self, stroke: Stroke, page: int, class_id: int = 1) -> None:
        """A new object takes the class `class_id`."""
        old = self.page(page)
        if stroke.tool == Tool.ERASER:
            self._edit({page: old.plus(stroke)} if old.strokes or old.picture else {})
        elif stroke.label in self.committed.locked:
            raise InputError(f"object {stroke.label} is locked")
        else:
            if old.edges.refined and not stroke.refines:  # the later of the two has the last word
                old = replace(old, edges=replace(old.edges, refined=(*old.edges.refined, stroke)))
            self._edit(
                {page: old.plus(stroke)}, objects=self._objects_with([stroke.label], class_id)
            )

    def import_mask(self, labels: Runs, page: int, class_id: int = 1) -> None:
        new = self._cleared(page).plus_labels(labels, self.committed.locked)
        self._remove({page: new}, objects=self._objects_with(labels.areas, class_id))

    def import_strokes(self, marks: Runs, page: int, class_id: int = 1) -> None:
        """Lay a stroke picture under the strokes, in place of an earlier one."""
        new = self.page(page).regrouped(marks)
        self._edit({page: new}, objects=self._objects_with(marks.areas, class_id))

    def clear(self, page: int) -> None:
        """Remove all strokes and masks from a page, but for those of locked objects."""
        self._remove({page: self._cleared(page)})

    def start_again(self, page: int) -> None:
        """Leave of a page only its done mark. Its objects are unlocked, and keep their classes."""
        picture, work = self.picture(page), self.committed
        freed = self.page(page).objects
        objects = tuple(replace(o, locked=o.locked and o.id not in freed) for o in work.objects)
        self._edit({page: Page(picture.shape, picture.checksum)}, objects=objects)

    def configure(
        self, page: int, changes: Mapping[str, Any], labels: Iterable[int] | None = None
    ) -> None:
        """Change some fields of the `Settings` on a page, for some objects or for all."""
        old = self.page(page)
        free = set(old.objects if labels is None else labels) - self.committed.locked
        self._edit({page: old.configured(changes, free)})

    def clean_up(self, page: int, cleanup: Cleanup, *, wanted: bool = True) -> None:
        """Clean the masks as they are now or, unless `wanted`, take such clean-ups back."""
        old = self.page(page)
        if old.edits:
            self._edit({page: old.plus(cleanup) if wanted else old.without_cleanup(cleanup)})

    def solve_again(self, page: int, outdated: Callable[[Edit], bool]) -> None:
        """Solve some of a page's brush strokes again, as with another predictor."""
        self._edit({page: self.page(page).stale_where(outdated)})

    def set_done(self, page: int, done: bool) -> None:
        marked = self.committed.done
        self._change({page: self.page(page)}, done=marked | {page} if done else marked - {page})

    def set_channels(self, channels: tuple[int, ...] | None) -> None:
        self._change({}, channels=None if channels is None else checked_channels(channels))

    def set_scale(self, scale: PixelSize | None) -> None:
        self._change({}, scale=scale)

    def set_regions(self, **options: float | None) -> None:
        """Change some fields of the `RegionOptions`."""
        self._change({}, regions=replace(self.committed.regions, **options))  # type: ignore[arg-type]

    def split_touching(self, split: bool) -> None:
        """Turn the splitting of clumps on or off. Work that has it on keeps its eagerness."""
        if split != (self.committed.regions.split is not None):
            self.set_regions(split=DEFAULT_SPLIT if split else None)

    def edit_regions(self, page: int, edit: RegionEdit) -> None:
        old = self.page(page)
        self._edit({page: replace(old, region_edits=(*old.region_edits, edit))})

    def add_object(self, class_id: int = 1) -> int:
        """Returns the new object's id."""
        label = self.next_label
        self._change({}, objects=self._objects_with([label], class_id))
        return label

    def delete_object(self, *labels: int, page: int = 0) -> None:
        """Leave every page as if the objects had never been drawn. It counts as work on `page`."""
        work = self.committed
        pages = {n: p.without(labels) for n, p in work.pages.items() if p.objects & set(labels)}
        if page in pages:
            pages[page] = pages[page].as_own()
        self._remove(pages, objects=tuple(item for item in work.objects if item.id not in labels))

    def set_object(self, *labels: int, **fields: Any) -> None:
        """Change `class_id`, `hidden`, `locked` or `crowd`.

        A hidden object stays in masks and datasets.
        """
        fields = {n: _class_id(v) if n == "class_id" else bool(v) for n, v in fields.items()}
        work, pages = self.committed, {}
        objects = tuple(replace(o, **fields) if o.id in labels else o for o in work.objects)
        if "class_id" in fields and objects != work.objects and not work.own_pages:
            # Or the next run that fills this image in would set the class back.
            holding = [n for n, page in work.pages.items() if page.objects & set(labels)]
            pages = {n: work.pages[n].as_own() for n in holding[:1]}
        self._change(pages, objects=objects)

    def _cleared(self, index: int) -> Page:
        page = self.page(index)
        page = page.without({BACKGROUND, *page.objects} - self.committed.locked)
        page = replace(page, automatic=None, edges=replace(page.edges, refined=()))
        return page if page.edits else replace(page, checksum=self.picture(index).checksum)

    def _require_changeable(self, labels: Sequence[int], page: int) -> None:
        """Finish the masks, and raise InputError unless the objects may be merged or split."""
        self.finish()
        work = self.committed
        if unknown := [label for label in labels if work.item(label) is None]:
            raise InputError(f"there is no object {unknown[0]}")
        if not labels:
            raise InputError("give at least one object")
        if locked := work.locked.intersection(labels):
            raise InputError(f"object {min(locked)} is locked")
        held = [p for p in work.pages.values() if p.objects.intersection(labels)]
        if any(each.settings.everywhere for each in (self.page(page), *held)):
            raise InputError('with "everywhere", edit the regions instead of the objects')

    def _objects_with(self, labels: Iterable[int], class_id: int) -> tuple[Item, ...]:
        objects = self.committed.objects
        new = set(labels) - {item.id for item in objects} - {BACKGROUND}
        added = [Item(_object_id(label), _class_id(class_id)) for label in new]
        return tuple(sorted((*objects, *added), key=lambda item: item.id)) if new else objects


def _object_id(label: object) -> int:
    if not isinstance(label, Integral) or not 0 < int(label) <= MAX_LABEL:
        raise InputError(f"object ids run from 1 to {MAX_LABEL}")
    return int(label)


def _class_id(class_id: object) -> int:
    return require_whole("class_id", class_id, 1, MAX_LABEL)
