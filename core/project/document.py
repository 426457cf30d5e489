"""One image's work, and every edit that the user can make to it, each as one undoable step."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from numpy.typing import ArrayLike

from ..arrays import Integers
from ..document import drawing, finding, objects
from ..document.carried import Carrying
from ..document.edits import AnyCleanup, AnyEdit
from ..document.examples import with_label_class, without_label
from ..document.history import History
from ..document.page import Page, changed_settings
from ..document.steps import building_step, removing_step
from ..document.suggestions import Classification, RegionOptions
from ..document.work import Work
from ..errors import InputError
from ..find.examples import DEFAULT_EAGERNESS
from ..image.calibration import TypedCalibration
from ..image.picture import Picture
from ..image.pixel_size import PixelSize
from ..io.datasets.sample import Category, Sample
from ..io.images.reader import read_header, read_image
from ..masks.checks import (
    checked_box,
    checked_class,
    checked_id,
    checked_labels,
    checked_page,
    checked_stroke,
    dense_labels,
)
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_ID, Stroke, StrokeKind
from ..predictors.models import Assist, model_name
from ..settings import Settings, checked_channels, require_number
from .axes import meaning_of_pages, pages_from
from .propagation import Propagation
from .store import Store

if TYPE_CHECKING:
    from ..measure.rows import Row
    from ..predictors.contract import Predictor
    from ..solve.segmenter import Segmenter


class Document:
    """The work on one image or stack. Use it from one thread. Pages count from 0.

    The calls of the manual come first, and solve what they change at once. The others only mark
    it as stale, for a `Project` to solve in the background, or for `finish`.

    Attributes
    ----------
    history
        The work and its undo steps.
    store
        The image's saved file.

    Examples
    --------
    >>> document = Document.open("cat.jpg")  # doctest: +SKIP
    >>> document.draw([(120, 80), (180, 95)], label=1, radius=4)  # doctest: +SKIP
    >>> document.mask().shape  # doctest: +SKIP
    (300, 451)
    """

    def __init__(
        self, store: Store, *, assist: Assist = False, predictor: "Predictor | None" = None
    ) -> None:
        self.store, self.history = store, History(store.work or Work())
        self._assist, self._predictor = assist, predictor
        self._picture: Picture | None = None
        self._segmenter: Segmenter | None = None
        self.history.restored = self._conformed
        self.use_regions(store.classes.regions)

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
        document = cls(Store(image), assist=assist, predictor=predictor)
        if document.store.problem:
            raise InputError(document.store.problem)
        if document.changed_pages:
            if not allow_changed:
                notice = document.store.change_notice
                raise InputError(f"{notice}; give allow_changed=True to use it")
            document.history.rewrite(document.store.with_changes_accepted)
        return document

    def draw(
        self,
        points: ArrayLike,
        label: int = 1,
        radius: float = 4,
        page: int = 0,
        *,
        tool: str = StrokeKind.BRUSH,
        example: bool | None = None,
    ) -> None:
        """Make one stroke through (x, y) `points`, for an object's `label` or for BACKGROUND.

        `tool` is "brush", "eraser", "exact" or "lasso". On a page with "everywhere", the stroke is
        an `example` for a stroke label unless it touches the object that has `label` as its id.
        """
        stroke, old = checked_stroke(label, radius, points, tool), self.finished(page)
        if example is None:
            example = drawing.is_example(self.committed, old, stroke)
        if example:
            self.add_example(stroke, page)
        else:
            self.add_stroke(stroke, page)
        self.finish()

    def box(self, box: ArrayLike, label: int = 1, page: int = 0) -> None:
        """Give the object `label` the thing that fills a (left, top, right, bottom) box."""
        self.add_stroke(checked_box(label, box, self.finished(page).shape), page)
        self.finish()

    def step(self, label: int, *, larger: bool = True, page: int = 0) -> bool:
        """Move an object's β to its next `larger` or smaller mask, and tell if there was one."""
        from ..document.stepping import next_beta  # loads numba

        label, solved = checked_id(label), self.finished(page)
        segmenter = self._segmenter_of(page, solved)
        beta = next_beta(solved, segmenter, label, larger, self.committed.locked)
        if beta is not None:
            self.set_beta(label, beta, page)
            self.finish()
        return beta is not None

    def set_mask(self, labels: ArrayLike, page: int = 0) -> None:
        """Start a page again from an (H, W) array of labels. Locked objects stay."""
        self.import_mask(checked_labels("labels", labels, self.page(page).shape, 0, MAX_ID), page)
        self.finish()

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
        label, work = checked_id(label), self.committed
        given = {"k": k, "beta": beta, "gamma": gamma}
        changes = {name: value for name, value in given.items() if value is not None}
        settings = changed_settings(work.settings, changes)
        for index in list(work.pages) if page is None else [checked_page(page)]:
            old = self.page(index)
            if old.classification and label not in old.own:
                work = drawing.configured(work, index, old, changes)
            elif page is not None or label in old.own or not old.all_at_once:
                work = drawing.configured(work, index, old, changes, [label])
        self._edit(replace(work, settings=settings) if page is None else work)
        self.finish()

    def refine(
        self, points: ArrayLike, radius: float = 20, page: int = 0, *, erase: bool = False
    ) -> None:
        """Make one stroke of the refine brush, under which the cut-out's alpha is estimated afresh.

        With `erase` it rubs out the refining and the automatic hair under it instead.
        """
        stroke = checked_stroke(BACKGROUND if erase else 1, radius, points, StrokeKind.BRUSH)
        self.set_edges(page, refined=(*self.page(page).edges.refined, stroke))

    def set_edges(self, page: int = 0, **options: Any) -> None:
        """Change the `kind`, `feather` or `grow` of the cut-out's edge on a page that has work."""
        old = self.page(page)
        new = replace(old, edges=dataclasses.replace(old.edges, **options))
        self._change(self.committed.with_pages({checked_page(page): new}))

    def merge(self, labels: Sequence[int], page: int = 0) -> None:
        """Make the objects one, with the first's id and class, on every page.

        Their masks stay as they are, and their strokes go. The merge counts as work on `page`.
        """
        self.finish()
        ids = list(dict.fromkeys(map(checked_id, labels)))
        self._remove(objects.merged(self.committed, ids, self._existing(page)))

    def split(self, label: int, page: int = 0) -> list[int]:
        """Make an object of each of its separate parts on one page, and return their ids.

        The largest part keeps the id. All keep the class, none is a crowd, and the strokes go. In a
        stack that Apply has linked, an object in one piece gets a new id from this page on instead.
        """
        self.finish()
        work, ids = objects.split_into_parts(
            self.committed, checked_id(label), self._existing(page)
        )
        self._remove(work)
        return ids

    def cut(self, points: ArrayLike, page: int = 0) -> list[int]:
        """Cut in two each object that a line through (x, y) `points` crosses from edge to edge.

        Returns the ids of the pieces, which are made as by `split`. No pixel is lost.
        """
        self.finish()
        line = checked_stroke(1, 0, points, StrokeKind.BRUSH).points
        work, ids = objects.cut(self.committed, line, self._existing(page))
        self._remove(work)
        return ids

    def delete(self, labels: Iterable[int], page: int = 0) -> None:
        """Take the objects off every page. No automatic run brings them back to `page`."""
        self.finish()
        self.delete_objects({checked_id(label) for label in labels}, self._existing(page))
        self.finish()

    def remove(self, labels: Iterable[int], page: int, *, onwards: bool = False) -> None:
        """Take the objects off one page of a stack, or with `onwards` off the later ones too.

        No automatic run brings them back. In a hyperstack, "later" is in time.
        """
        self.finish()
        self.remove_objects({checked_id(n) for n in labels}, self._existing(page), onwards=onwards)
        self.finish()

    def find(self, page: int = 0, *, eagerness: float = DEFAULT_EAGERNESS) -> list[int]:
        """Suggest more objects like the page's own, of each of their classes, and return their ids.

        It needs assist. `eagerness` runs from 0 for the fewest to 1 for the most. What an earlier
        search suggested for those classes is replaced, and no other object changes.
        """
        from ..find.search import Search  # loads numba

        if require_number("eagerness", eagerness) > 1:
            raise InputError(f"eagerness must lie between 0 and 1, not {eagerness!r}")
        old, index = self.finished(page), checked_page(page)
        finding.require_searchable(self.committed, index)
        segmenter = self._segmenter_of(index, old)
        search = Search(old.shape, segmenter.assistant or self._predictor)
        search.learn(finding.examples_on(self.committed, index))
        search.finish()
        found = search.found(finding.occupied(old, search.classes), eagerness)
        self._edit(finding.with_found(self.committed, index, search.classes, found))
        return [n for n in self.page(index).suggested_ids.tolist() if not old.group_of(n)]

    def mask(self, page: int = 0) -> Integers:
        """Return the finished (H, W) labels: 0 for background, as uint8 or wider past 255."""
        return dense_labels(self.labels(page))

    def propagate(self, along: str = "both") -> None:
        """Carry the objects from the pages that have work to the others, as one step.

        `along` is "slices", "time" or "both". A stack that names no axis needs one of the first
        two, once. What an earlier call filled in is done again only if its key pages have changed.
        """
        self.finish()
        propagation = Propagation.in_stack(self.store.image, self.committed, along)
        pages = {place.page: page for place, page in propagation.results(model_name(self._assist))}
        meaning = meaning_of_pages(self.store.image, along, self.committed.along)
        self.history.push(Carrying(pages, meaning).applied_to(self.committed))

    def measure(self) -> "list[Row]":
        """Return the rows of the CSV export, each a dictionary by column."""
        from ..measure.table import table_rows  # loads SciPy

        return table_rows(self.samples(self.committed.pages))

    def undo(self) -> None:
        self.history.undo()

    def redo(self) -> None:
        self.history.redo()

    def save(self) -> None:
        """Write the work beside the image, where the window and the command line find it."""
        self.finish()
        self.store.save(self.committed, verify=True)

    # Further edits, for the window and the command line.

    def add_stroke(self, stroke: Stroke, page: int, class_id: int = 1, label: int = 0) -> None:
        """Draw on an object. A new one takes `class_id` and, with "everywhere", `label`."""
        class_id, old = checked_class(class_id), self.page(page)
        self._edit(
            drawing.with_stroke(self.committed, checked_page(page), old, stroke, class_id, label)
        )

    def add_example(self, stroke: Stroke, page: int, class_id: int = 1) -> None:
        """Draw an example for "everywhere". A new stroke label takes `class_id`."""
        class_id, old = checked_class(class_id), self.page(page)
        self._edit(drawing.with_example(self.committed, checked_page(page), old, stroke, class_id))

    def import_mask(self, labels: Runs, page: int, class_id: int = 1) -> None:
        """Start a page again from a label picture. Locked objects stay."""
        old = self._cleared(page)
        self._remove(drawing.with_mask(self.committed, checked_page(page), old, labels, class_id))

    def import_strokes(self, marks: Runs, page: int, class_id: int = 1) -> None:
        """Lay a stroke picture under the strokes, in place of an earlier one."""
        old = self.page(page)
        self._edit(drawing.with_picture(self.committed, checked_page(page), old, marks, class_id))

    def clear(self, page: int) -> None:
        """Remove all strokes and masks from a page, but for those of locked objects."""
        work = self.committed.with_pages({checked_page(page): self._cleared(page)})
        gone = [label for label in self.page(page).own if not work.holds(label)]
        self._remove(work.with_objects([], removed=gone))

    def start_again(self, page: int) -> None:
        """Empty a page but for its done mark. Its objects are unlocked, and keep their classes."""
        picture, work = self.picture(page), self.committed
        freed = (replace(work.by_id[label], locked=False) for label in self.page(page).own)
        work = replace(work.with_objects(freed), settings=Settings())
        self._edit(work.with_pages({checked_page(page): Page(picture.shape, picture.checksum)}))

    def configure(
        self, page: int, changes: Mapping[str, Any], labels: Collection[int] | None = None
    ) -> None:
        """Change some fields of the `Settings` for some objects, or else for the whole page."""
        self._edit(
            drawing.configured(self.committed, checked_page(page), self.page(page), changes, labels)
        )

    def set_beta(self, label: int, beta: float, page: int) -> None:
        """Change one object's β on one page, and not the β that new objects start from."""
        changed = self.page(page).with_beta(label, beta)
        self._edit(self.committed.with_pages({checked_page(page): changed}))

    def clean_up(self, page: int, kind: type[AnyCleanup], *, wanted: bool = True) -> None:
        """Clean the masks as they are now or, unless `wanted`, take such clean-ups back."""
        new = drawing.cleaned(self.page(page), kind, wanted)
        self._edit(self.committed.with_pages({checked_page(page): new}))

    def solve_again(self, page: int, outdated: Callable[[AnyEdit | Classification], bool]) -> None:
        """Solve some of a page's brush strokes again, as with another predictor."""
        self._edit(
            self.committed.with_pages({checked_page(page): self.page(page).stale_where(outdated)})
        )

    def set_done(self, page: int, done: bool) -> None:
        work, index = self.committed, checked_page(page)
        work = replace(work, done=work.done | {index} if done else work.done - {index})
        self._change(work.with_pages({index: self.page(index)}))

    def set_channels(self, channels: tuple[int, ...] | None) -> None:
        shown = None if channels is None else checked_channels(channels)
        self._change(replace(self.committed, channels=shown))

    def set_scale(
        self,
        scale: PixelSize | None,
        slice_spacing: float | None = None,
        frame_interval: float | None = None,
    ) -> None:
        """Overrule the file's calibration. None leaves a value to the file or the folder.

        The spacing is in the unit of `scale`, and the interval in seconds.
        """
        steps = {"slice_spacing": slice_spacing, "frame_interval": frame_interval}
        steps |= {n: require_number(n, v, positive=True) for n, v in steps.items() if v is not None}
        self._change(replace(self.committed, scale=scale, **steps))

    def delete_objects(self, labels: Collection[int], page: int) -> None:
        self._remove(objects.deleted(self.committed, labels, page))

    def remove_objects(self, labels: Collection[int], page: int, *, onwards: bool = False) -> None:
        if onwards:
            now, later = pages_from(self.store.image, page)
            first = {index: self.page(index) for index in now}
            self._remove(objects.ended(self.committed, labels, first, later))
        else:
            self._remove(objects.removed(self.committed, labels, [page], remembered=True))

    def set_objects(self, labels: Collection[int], page: int = 0, **fields: Any) -> None:
        """Change fields of `ObjectInfo`. A hidden object stays in masks and datasets."""
        fields = {n: checked_class(v) if n == "class_id" else bool(v) for n, v in fields.items()}
        self._change(objects.with_fields(self.committed, labels, page, **fields))

    def delete_label(self, label: int, page: int) -> None:
        """Remove one stroke label of "everywhere" from every page, with what it had found."""
        self._remove(without_label(self.committed, label, page))

    def set_label_class(self, label: int, class_id: int) -> None:
        self._change(with_label_class(self.committed, label, checked_class(class_id)))

    def accept_changed_image(self) -> None:
        self.history.push(self.store.with_changes_accepted(self.committed))

    def use_regions(self, options: RegionOptions | None) -> None:
        """Divide the classifier's pixels by the folder's `options` from now on. That is no step."""
        self._folder_regions = options
        self.history.amend(self._conformed)

    def preset(self, work: Work) -> None:
        """Start from `work`, which has no pages, if nothing has been done yet. That is no step."""
        if self.store.work is None and not (self.history.undo_time or self.history.redo_time):
            self.history.rewrite(lambda _: work)

    # Reading the work.

    @property
    def work(self) -> Work:
        """The work as it is shown, with any drag under way."""
        return self.history.work

    @property
    def committed(self) -> Work:
        return self.history.committed

    @property
    def regions(self) -> RegionOptions:
        """The options by which the classifier's pixels are divided into objects."""
        return self._folder_regions or self.committed.regions

    @property
    def is_unsaved(self) -> bool:
        return self.store.lacks(self.committed)

    @property
    def changed_pages(self) -> list[int]:
        """The pages whose work was made on other pixels, and has not been accepted since."""
        return self.store.changed_pages(self.committed)

    @property
    def calibration(self) -> TypedCalibration:
        """The pixel size, slice spacing and frame interval typed for this image or its folder."""
        return self.store.classes.calibration_of(self.store.image, self.work)

    def picture(self, page: int) -> Picture:
        """Return one page's pixels. The last that were read or given to `hold` are kept."""
        if self._picture is None or self._picture.page != page:
            self.hold(read_image(self.store.image, page))
        assert self._picture is not None
        return self._picture

    def hold(self, picture: Picture | None) -> None:
        """Keep a page's pixels that were read elsewhere, or with None let go of any."""
        self._picture, self._segmenter = picture, None

    def page(self, index: int, work: Work | None = None) -> Page:
        """Return a page of `work` or else of the committed work. It is blank if it has none."""
        index, work = checked_page(index), work or self.committed
        if index in work.pages:
            return work.pages[index]
        picture = self.picture(index)
        return work.blank_page(picture.shape, picture.checksum)

    def labels(self, page: int) -> Runs:
        """Return a page's finished mask, as it is exported."""
        finished = self.finished(page)
        return self.committed.painted(finished)

    def samples(self, pages: Iterable[int]) -> list[Sample]:
        """Return some of the pages that have work, finished and in order, as exports take them."""
        self.finish()
        samples = [self.sample(index, self.page(index)) for index in sorted(pages)]
        for sample in samples:
            self._require_shape(sample.page, sample.mask.shape, sample.header.shape)
        return samples

    def sample(self, index: int, page: Page, work: Work | None = None) -> Sample:
        """Return a solved page of `work`, or else of the committed work, as exports take it."""
        work = work or self.committed
        classes = {class_id: self.store.classes[class_id] for class_id in work.class_ids}
        return Sample(
            image=self.store.image,
            page=index,
            work=work,
            content=page,
            categories={n: Category(c.id, c.name, c.colour) for n, c in classes.items()},
            calibration=self.calibration,
        )

    # Solving.

    def finished(self, index: int) -> Page:
        """Return a page once all the work is solved."""
        self.finish()
        return self.page(index)

    def finish(self) -> None:
        """Solve every page that is not solved yet and then link them, on this thread."""
        while self.committed.unsolved and not self.committed.awaits_links:
            from ..document.solving import solve  # loads numba

            index = self.committed.unsolved[0]
            page, locked = self.committed.pages[index], self.committed.locked
            segmenter = self._segmenter_of(index, page) if page.needs_pixels else None
            self.accept(
                index, page, solve(page, segmenter, self.regions, locked, model_name(self._assist))
            )
        if self.committed.awaits_links:
            from ..document.linking import linked  # loads SciPy

            self.accept_links(self.committed, linked(self.committed, self.regions))

    def accept_links(self, work: Work, linked: Work) -> None:
        """Put `linked` in the place of the `work` that it was made from, if that is still there."""
        self.history.amend(lambda present: linked if present is work else present)

    def accept(self, index: int, page: Page, solved: Page) -> None:
        """Replace `page` by its `solved` form, in the present work and in the undo steps."""

        def finished(work: Work) -> Work:
            if work.pages.get(index) is not page:
                return work
            return self._conformed(work.with_solved(index, solved))

        # Dividing needs no pixels, so the other steps can wait until undo comes to them.
        (self.history.rewrite if page.needs_pixels else self.history.amend)(finished)

    def _conformed(self, work: Work) -> Work:
        return drawing.conformed(work, self._folder_regions or work.regions)

    def _segmenter_of(self, index: int, page: Page) -> "Segmenter":
        from ..solve.segmenter import Segmenter

        picture = self.picture(index)
        self._require_shape(index, page.shape, picture.shape)
        if self._segmenter is None:
            self._segmenter = Segmenter(picture, assist=self._assist, predictor=self._predictor)
        return self._segmenter

    def _require_shape(self, index: int, shape: tuple[int, int], actual: tuple[int, int]) -> None:
        if shape != actual:
            raise InputError(f"{self.store.image}: page {index + 1} is not the size of its work")

    # Making a step.

    def _existing(self, page: int) -> int:
        """Return the number of a page, or raise InputError if the image has no such page."""
        self.page(page)
        return int(page)

    def _cleared(self, index: int) -> Page:
        page = drawing.cleared(self.page(index), self.committed.locked)
        return page if page.edits else replace(page, checksum=self.picture(index).checksum)

    def _edit(self, work: Work) -> None:
        self._change(building_step(self.committed, work))

    def _remove(self, work: Work) -> None:
        self._change(removing_step(self.committed, work))

    def _change(self, work: Work) -> None:
        """Make `work` the next step, with a note of the page that was worked on."""
        old = self.committed
        touched = {n for n in {*old.pages, *work.pages} if old.pages.get(n) != work.pages.get(n)}
        if touched := touched | (old.done ^ work.done):
            # Version 1 and imports leave the checksum empty.
            unchecked = touched.intersection(work.pages).difference(self.changed_pages)
            checked = {
                index: replace(work.pages[index], checksum=self.picture(index).checksum)
                for index in unchecked
                if not work.pages[index].checksum
            }
            if len(touched) == 1 and work.settings is old.settings and min(touched) in work.pages:
                work = replace(work, settings=work.pages[min(touched)].handed_on)
            last = old.last_page if old.last_page in touched else min(touched)
            work = replace(work, pages=work.pages | checked, last_page=last, regions=self.regions)
        self.history.push(work.without_vanished_regions())
