"""Apply and Propagate: filling pages in in the background, as one step that can be undone."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.automatic import Progress, Result, displaced
from scribblecut.core.document.batches import Batch, save_results
from scribblecut.core.document.document import Document
from scribblecut.core.document.folder import Folder
from scribblecut.core.document.work import Work

from .autosaver import Autosaver
from .background.worker import Worker
from .commands import Actions
from .dialogs import export
from .dialogs.along import ask_along
from .editor import Editor
from .opener import Opener
from .panels.folder import FolderPanel
from .panels.notices import Notices

Method = Callable[[Batch, str | None, Progress, Callable[[], bool]], Iterable[Result]]

_TOPIC = "filling"
_DELIVERY_MS = 100  # results that come faster are shown and saved together


@dataclass(eq=False)
class Run:
    """`swap` has, for each image and page, the result that an undo or a redo would put there."""

    folder: Folder
    stopped: threading.Event = field(default_factory=threading.Event)
    swap: dict[Path, dict[int, Result]] = field(default_factory=lambda: defaultdict(dict))
    undone: bool = False


class Automation(QObject):
    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        opener: Opener,
        autosaver: Autosaver,
        folder_panel: FolderPanel,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._opener = window, editor, opener
        self._autosaver, self._folder_panel = autosaver, folder_panel
        self._actions, self._notices = actions, notices
        self._worker = Worker(self, "filling", notices.failure)
        self._run: Run | None = None
        self._running = False
        self._waiting: dict[Path, list[Result]] = defaultdict(list)
        self._delivery = QTimer(self, singleShot=True, interval=_DELIVERY_MS)
        self._delivery.timeout.connect(self._deliver)
        actions.serve(apply=partial(self._start, "Applying…", Batch.applied), propagate=self._ask)
        editor.opened.connect(self._recall)
        editor.stepped.connect(self._refresh)
        editor.run_stepped.connect(self._follow_history)

    @property
    def busy(self) -> bool:
        return self._running or bool(self._waiting)

    def stop(self) -> None:
        """What has been filled in so far stays."""
        if self._run is not None:
            self._run.stopped.set()
            self._deliver()

    def _refresh(self) -> None:
        image, folder = self._editor.image, self._folder_panel.folder
        stack = image is not None and image.shown.picture.pages > 1
        several = image is not None and (stack or (folder is not None and len(folder.images) > 1))
        self._actions.enable(several and not self.busy, "apply", "propagate")

    def _ask(self) -> None:
        image = self._editor.image
        axes = {axis for axis, _ in image.shown.picture.axes} if image else set()
        if along := (ask_along(self._window) if "T" in axes and len(axes) > 1 else "both"):
            self._start(
                "Propagating…", lambda batch, *rest: batch.propagated(along, *rest), alone=True
            )

    def _start(self, text: str, method: Method, *, alone: bool = False) -> None:
        """On the folder or else the stack. With `alone`, a stack in a folder goes by itself."""
        image, folder, model = self._editor.image, self._folder_panel.folder, self._editor.model
        if image is None or self.busy:
            return
        is_stack = image.shown.picture.pages > 1
        only = image.store.image if folder is None or (alone and is_stack) else None
        run = self._run = Run(folder or Folder(image.store.image.parent, subfolders=False))
        self._running = True
        self._notices.clear("filled")
        self._notices.working(text, _TOPIC, self.stop)
        self._refresh()

        def job() -> Batch:
            batch, post = Batch(run.folder, only), self._worker.post
            progress = partial(post, self._notices.progress, _TOPIC)
            for result in method(
                batch, model, progress, lambda: run.stopped.is_set() or self._worker.closed
            ):
                post(self._take, run, image.store.image, result)
            return batch

        def when_saved(saved: bool) -> None:
            if saved:
                future = self._worker.add(job, self._report)
                future.add_done_callback(lambda _: self._worker.post(self._end))
            else:
                self._notices.problem("Nothing was filled in, since some work is not saved.")
                self._end()

        self._autosaver.when_saved(when_saved)

    def _take(self, run: Run, source: Path, result: Result) -> None:
        if not run.undone:
            if not run.swap:  # so that undo works on the image where the user started it
                self._waiting[source] += []
            self._waiting[result.image].append(result)
            if not self._delivery.isActive():
                self._delivery.start()

    def _deliver(self) -> None:
        if (run := self._run) is None:
            return
        step = object() if run.undone else run
        for path, results in list(self._waiting.items()):

            def put(document: Document, results: list[Result] = results) -> list[Result]:
                before = displaced(document.committed, results)
                document.put(results, step)
                return before

            def keep(before: list[Result], swap: dict[int, Result] = run.swap[path]) -> None:
                for result in before:
                    swap.setdefault(result.index, result)

            del self._waiting[path]
            on_disk = partial(save_results, results=results)
            if not self._opener.change_work(path, run.folder, put, on_disk, keep):
                self._waiting[path] = results
                self._delivery.start()
        self._refresh()

    def _end(self) -> None:
        self._running = False
        self._notices.clear(_TOPIC)
        self._deliver()

    def _report(self, batch: Batch) -> None:
        if batch.skipped:
            listing = partial(export.show_skipped, self._window, batch.skipped)
            self._notices.problem(batch.summary, "filled", {"List skipped": listing})
        else:
            self._notices.say(batch.summary, "filled")

    def _recall(self) -> None:
        """The run can be undone from any image that it filled in, though that was not in memory."""
        run, image = self._run, self._editor.image
        if run is None or image is None or run.undone or image.document.can_undo:
            return
        if (swap := run.swap.get(image.store.image)) is not None:
            image.document.recall_run(list(swap.values()), run)

    def _follow_history(self, left: Work, entered: Work) -> None:
        """The image on screen has been taken out of the run or back into it, so all others are."""
        run, image = self._run, self._editor.image
        if run is None or image is None or run not in (left.run, entered.run):
            return
        if run.undone == (left.run is run):
            return
        run.stopped.set()
        swap, run.swap, run.undone = run.swap, defaultdict(dict), left.run is run
        self._waiting = defaultdict(list, {path: list(own.values()) for path, own in swap.items()})
        here = self._waiting.pop(image.store.image, [])
        run.swap[image.store.image] = {r.index: r for r in displaced(left, here)}
        self._deliver()
