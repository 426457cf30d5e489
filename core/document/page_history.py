"""The history of an image's work, with the reading and solving of pages that its steps need."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..image.picture import Picture
from ..io.images.reader import read_image
from ..predictors.models import Assist, model_name
from .automatic import Result, with_results
from .history import History
from .page import Page
from .store import Store
from .work import Work

if TYPE_CHECKING:
    from ..predictors.contract import Predictor
    from ..solve.segmenter import Segmenter


class PageHistory(History):
    """What `Document` builds its edits on. Use it from one thread. Pages count from 0.

    Each step is solved at once, unless the history is `deferred`. Then whoever owns it runs
    `replay.solve` on the unsolved pages, on any thread, and hands the results to `accept`.
    """

    def __init__(
        self,
        store: Store,
        *,
        assist: Assist = False,
        predictor: "Predictor | None" = None,
        deferred: bool = False,
    ) -> None:
        super().__init__(store.work or Work())
        self.store = store
        self._assist, self._predictor, self._deferred = assist, predictor, deferred
        self._picture: Picture | None = None
        self._segmenter: Segmenter | None = None

    @property
    def changed_pages(self) -> list[int]:
        """The pages whose work was made on other pixels, and has not been accepted since."""
        return self.store.changed_pages(self.committed)

    def picture(self, page: int) -> Picture:
        """One page's pixels. The last that were read or given to `hold` are kept."""
        if self._picture is None or self._picture.page != page:
            self.hold(read_image(self.store.image, page))
        assert self._picture is not None
        return self._picture

    def hold(self, picture: Picture) -> None:
        """Keep a page's pixels that were read elsewhere, so that they are not read again."""
        self._picture, self._segmenter = picture, None

    def page(self, index: int, work: Work | None = None) -> Page:
        """A page of `work` or else of the committed work, which is blank if nothing is on it."""
        if not isinstance(index, Integral):
            raise InputError(f"page must be a whole number, not {index!r}")
        index, work = int(index), work or self.committed
        if index in work.pages:
            return work.pages[index]
        picture = self.picture(index)
        return Page(picture.shape, picture.checksum, settings=work.settings)

    def finished(self, index: int) -> Page:
        """A page, solved now if it was saved or left in the middle of an edit."""
        page = self.page(index)
        if not page.solved:
            self.accept(int(index), page, self._solved(int(index), page, self.committed))
        return self.page(index)

    def finish(self) -> None:
        """Solve every page that is not solved yet."""
        for index in self.committed.unsolved:
            self.finished(index)

    def put(self, results: list[Result], run: object) -> None:
        """Fill pages in. All the results of one `run` are one step, whatever is done meanwhile."""
        if self.committed.run is not run:
            self.end()
            self._remember(self.work)
            self._show(replace(self.work, run=run))
        self._show(self._map_steps(lambda w: with_results(w, results) if w.run is run else w))

    def recall_run(self, displaced: list[Result], run: object) -> None:
        """Make undoable a `run` whose results were saved before this history began.

        `displaced` are the results that would take them back.
        """
        self._remember(with_results(self.committed, displaced))
        self._show(replace(self.committed, run=run))

    def preset(self, work: Work) -> None:
        """Start from `work`, which has no pages, if nothing has been done yet. That is no step."""
        if self.store.work is None and not (self.can_undo or self.can_redo):
            self._show(work)

    def accept_changed_image(self) -> None:
        self._push(self._with_changes_accepted())

    def _with_changes_accepted(self) -> Work:
        work = self.committed
        pages = {
            index: replace(work.pages[index], checksum=self.store.checksum(index))
            for index in self.changed_pages
        }
        return replace(work, pages={**work.pages, **pages})

    def _edit(self, pages: Mapping[int, Page], **changes: Any) -> None:
        """A step that builds on the pages, after which an earlier removal is not saved any more."""
        edited = any(page != self.page(index) for index, page in pages.items())
        self._change(pages, **changes | ({"before_removal": None} if edited else {}))

    def _remove(self, pages: Mapping[int, Page], **changes: Any) -> None:
        """A step that destroys work. A page that it empties is no longer done."""
        work = self.committed
        lost = [n for n, page in pages.items() if self.page(n).edits and page != self.page(n)]
        if lost:
            # Deletions in a row come back together. Anything else may have made work of its own.
            earlier, left = work.before_removal, replace(work, pages={**work.pages, **pages})
            in_a_row = earlier and earlier.includes(work) and work.includes(left)
            changes["before_removal"] = earlier if in_a_row else replace(work, before_removal=None)
            changes["done"] = work.done - {n for n in lost if not pages[n].masks}
        self._change(pages, **changes)

    def _change(self, pages: Mapping[int, Page], **changes: Any) -> None:
        """One step, which puts in `pages` and makes `changes` to the other fields of the work."""
        old, pages = self.committed, {int(index): page for index, page in pages.items()}
        if len(pages) == 1:
            changes = {"settings": next(iter(pages.values())).settings} | changes
        work = replace(old, **changes)
        merged = {**old.pages}
        for index, page in pages.items():
            # Version 1 and imports leave the checksum empty.
            if not (page.checksum or index in self.changed_pages):
                page = replace(page, checksum=self.picture(index).checksum)
            if not self._deferred:
                page = self._solved(index, page, work)
            merged[index] = page
            if not (page.edits or page.automatic or index in work.done):
                del merged[index]
        if merged != old.pages or work.done != old.done:
            last = old.last_page if old.last_page in pages else min(pages)
            work = replace(work, pages=merged, last_page=last)
        self._push(work)

    def _require_shape(self, index: int, page: Page, shape: tuple[int, int]) -> None:
        if page.shape != shape:
            raise InputError(f"{self.store.image}: page {index + 1} is not the size of its work")

    def _solved(self, index: int, page: Page, work: Work) -> Page:
        if page.solved:
            return page
        from ..solve.segmenter import Segmenter  # these load numba
        from .replay import solve

        picture = self.picture(index)
        self._require_shape(index, page, picture.shape)
        if self._segmenter is None:
            self._segmenter = Segmenter(picture, assist=self._assist, predictor=self._predictor)
        return solve(page, self._segmenter, work.locked, model_name(self._assist))
