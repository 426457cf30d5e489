"""Every edit that the user can make, each as one undoable step."""

from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..image.pixel_size import PixelSize
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke, Tool
from ..settings import Settings
from .history import History
from .work import Baseline, Cleanup, Item, Work


class Document(History):
    """The work on one image. After an edit, `work.mask` is None until `accept` brings it.

    `ready_predictor` names the assist model that can answer now. Edits are solved with it.
    """

    def __init__(self, work: Work) -> None:
        super().__init__(work)
        self.ready_predictor: str | None = None

    def draw(self, stroke: Stroke, class_id: int = 1) -> None:
        """Add a stroke, and its object if that is new. A locked object takes no strokes."""
        work = self.committed
        if stroke.tool == Tool.ERASER:
            if not work.is_blank:
                self._edit(strokes=(*work.strokes, stroke))
        elif not ((item := work.item(stroke.label)) and item.locked):
            objects = self._objects_with([stroke.label], class_id)
            self._edit(strokes=(*work.strokes, stroke), objects=objects)

    def clear(self) -> None:
        """Remove all strokes and masks, but for those of locked objects."""
        work = self.committed
        kept = [item.id for item in work.objects if item.locked]
        self._edit(
            strokes=tuple(s for s in work.strokes if kept and _belongs(s, kept)),
            imported=work.imported and work.imported.only(*kept),
            prior=work.prior and work.prior.only(*kept),
            baseline=None,
        )

    def import_strokes(self, marks: Runs, class_id: int = 1) -> None:
        """Lay a stroke picture under the strokes, in place of an earlier one."""
        objects = self._objects_with(list(marks.areas), class_id)
        self._edit(imported=marks, objects=objects, baseline=None)

    def import_mask(self, mask: Runs, class_id: int = 1) -> None:
        """Start again from `mask`. Earlier strokes go, since they would alter it at once."""
        objects = self._objects_with(list(mask.areas), class_id)
        self._edit(prior=mask, objects=objects, strokes=(), imported=None, baseline=None)

    def set_settings(self, settings: Settings) -> None:
        self._edit(settings=settings)

    def set_cleanup(self, cleanup: Cleanup) -> None:
        self._edit(cleanup=cleanup)

    def set_page(self, page: int) -> None:
        """The strokes stay, but nobody has approved the mask that they give on another page."""
        if page != self.committed.page:
            self._edit(page=page, done=False)

    def set_predictor(self, model: str | None) -> None:
        """Solve the strokes afresh with a model that is ready, or with the built-in predictor."""
        self.ready_predictor = model
        if model != self.committed.predictor:
            self._edit(predictor=model, baseline=None)

    def set_channels(self, channels: tuple[int, ...] | None) -> None:
        self._note(channels=channels)

    def set_scale(self, scale: PixelSize | None) -> None:
        self._note(scale=scale)

    def set_split_touching(self, split: bool) -> None:
        self._note(split_touching=split)

    def set_done(self, done: bool) -> None:
        self._note(done=done)

    def set_done_and_empty(self) -> None:
        work = self.committed
        blank = Work(work.shape, settings=work.settings, cleanup=work.cleanup, done=True)
        self._push(replace(blank, page=work.page, channels=work.channels, scale=work.scale))

    def add_object(self, class_id: int = 1) -> int:
        """Returns the new object's id."""
        label = max((item.id for item in self.committed.objects), default=0) + 1
        self._note(objects=self._objects_with([label], class_id))
        return label

    def delete_object(self, label: int) -> None:
        """Leave the work as if the object had never been drawn."""
        work = self._editable()

        def others(strokes: tuple[Stroke, ...]) -> tuple[Stroke, ...]:
            return tuple(s for s in strokes if s.tool == Tool.ERASER or s.label != label)

        self._edit(
            objects=tuple(item for item in work.objects if item.id != label),
            strokes=others(work.strokes),
            imported=work.imported and work.imported.without(label),
            prior=work.prior and work.prior.without(label),
            locked=work.locked and work.locked.without(label),
            baseline=work.baseline
            and replace(
                work.baseline,
                mask=work.baseline.mask.without(label),
                stroke_count=len(others(work.strokes[: work.baseline.stroke_count])),
            ),
        )

    def set_class(self, label: int, class_id: int) -> None:
        self._note(objects=self._objects_changed(label, class_id=class_id))

    def set_hidden(self, label: int, hidden: bool) -> None:
        """Hiding is for the display alone: the object stays in the mask and in exports."""
        self._note(objects=self._objects_changed(label, hidden=hidden))

    def set_locked(self, label: int, locked: bool) -> bool:
        """Locking keeps the finished pixels, so it returns False while those are still awaited."""
        work = self.committed
        objects = self._objects_changed(label, locked=locked)
        if not locked:
            self._edit(objects=objects, locked=work.locked and work.locked.without(label))
        elif work.mask is None:
            return False
        else:
            self._note(objects=objects, locked=work.mask.only(*(i.id for i in objects if i.locked)))
        return True

    def _objects_with(self, labels: list[int], class_id: int) -> tuple[Item, ...]:
        objects = self.committed.objects
        new = set(labels) - {BACKGROUND} - {item.id for item in objects}
        if not all(0 < label <= MAX_LABEL for label in new):
            raise InputError(f"object ids run from 1 to {MAX_LABEL}")
        return tuple(sorted((*objects, *(Item(n, class_id) for n in new)), key=lambda i: i.id))

    def _objects_changed(self, label: int, **changes: Any) -> tuple[Item, ...]:
        objects = self.committed.objects
        return tuple(replace(item, **changes) if item.id == label else item for item in objects)

    def _note(self, **changes: Any) -> None:
        """A step that leaves the mask as it is."""
        self._push(replace(self.committed, **changes))

    def _edit(self, **changes: Any) -> None:
        """A step that needs a new mask, unless it turns out to change nothing."""
        work = self.committed
        if replace(work, **changes).recipe == work.recipe:
            self._note(**changes)
        else:
            self._push(replace(self._editable(), **changes))

    def _editable(self) -> Work:
        """The work without its mask, which becomes the baseline if it cannot be made again."""
        work = self.committed
        baseline = work.baseline
        foreign = work.release is not None or work.predictor not in (None, self.ready_predictor)
        if foreign and work.mask is not None and not work.is_blank:
            count = len(work.strokes)
            baseline = Baseline(work.mask, count, work.settings, work.cleanup, work.page)
        ready = self.ready_predictor
        return replace(work, baseline=baseline, predictor=ready, release=None, mask=None)


def _belongs(stroke: Stroke, labels: list[int]) -> bool:
    """Erasers belong to every object, since they shaped its strokes."""
    return stroke.tool == Tool.ERASER or stroke.label in labels
