"""Exports. Each holds the finished mask of the work as it was when the user asked."""

import itertools
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from scribblecut.core.cutout.layout import CutoutOptions
from scribblecut.core.cutout.objects import PageObjects
from scribblecut.core.document.folder import Folder
from scribblecut.core.document.outputs import refuse_replacing_work, with_record
from scribblecut.core.errors import Cancelled, InputError
from scribblecut.core.io.atomic import refuse_overwriting, write_bytes, write_together
from scribblecut.core.io.datasets.names import shortened
from scribblecut.core.io.images.masks import write_mask

from .autosaver import Autosaver
from .background.worker import Result, Worker
from .canvas.frames import as_qimage
from .commands import Actions
from .dialogs import export, paths
from .dialogs.export import DatasetChoice
from .editor import Editor, Finished
from .open_image import OpenImage
from .panels.cutout import CutoutSection
from .panels.folder import FolderPanel
from .panels.notices import Notices
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.document.export import Report

Writer = Callable[[Path, Finished], str | None]  # says what it wrote, if not just the path
_METRES_PER_INCH = 0.0254


class Exports(QObject):
    """SciPy is imported inside the jobs. `under_way` counts the exports still to end."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        autosaver: Autosaver,
        panels: tuple[CutoutSection, FolderPanel],
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._autosaver = window, editor, autosaver
        self._cutout, self._folder = panels
        self._notices, self._preferences = notices, preferences
        self._worker = Worker(self, "exports", notices.failure)
        self.under_way = 0
        actions.serve(
            export_mask=partial(self._ask, "mask", (".png",), _write_mask),
            export_overlay=partial(self._ask, "overlay", (".png", ".jpg", ".webp"), _write_overlay),
            export_cutout=self._export_cutout,
            export_table=self._export_table,
            export_folder=self._export_folder,
            copy=self._copy,
        )

    def _target(self, kind: str, suffixes: tuple[str, ...]) -> Path | None:
        image = self._editor.image
        if image is None or not self._has_work(anywhere=kind == "measurements"):
            return None
        source = image.shown.picture.path
        folder = self._preferences.get("exports", str(source.parent if source else Path.home()))
        one_of_many = image.shown.picture.pages > 1 and kind != "measurements"
        page = f"-page-{image.index + 1}" if one_of_many else ""
        start = Path(folder) / shortened(f"{Path(image.name).stem}{page}-{kind}")
        path = paths.ask_output(self._window, f"Export {kind.capitalize()}", start, suffixes)
        if path is not None and (source is None or path.parent != source.parent):
            self._preferences.set("exports", str(path.parent))
        return path

    def _has_work(self, *, anywhere: bool = False) -> bool:
        """On the page on screen, or else on any."""
        work = self._editor.work
        if work is not None and (work.pages if anywhere else self._editor.index in work.pages):
            return True
        self._notices.say("There is nothing to export yet. Draw over an object first.")
        return False

    def _ask(
        self,
        kind: str,
        suffixes: tuple[str, ...],
        write: Writer,
        cancel: Callable[[], None] | None = None,
    ) -> None:
        if (path := self._target(kind, suffixes)) is None:
            return

        def job(finished: Finished) -> str:
            image = finished.image
            refuse_overwriting(path, [image.store.image, image.store.path])
            refuse_replacing_work(path)
            return f"Exported {write(path, finished) or path}"

        self._run(f"Exporting the {kind}…", job, self._notices.say, cancel)

    def _export_cutout(self) -> None:
        options, cancelled = self._cutout.output, threading.Event()
        suffixes = (".png", ".webp", ".jpg")
        write = partial(_write_cutouts, options=options, cancelled=cancelled.is_set)
        self._ask("cut-out", suffixes, write, cancelled.set)

    def _copy(self) -> None:
        layout, cancelled = self._cutout.output.layout, threading.Event()

        def job(finished: Finished) -> QImage:
            from scribblecut.core.cutout.cutout import cut_out

            subject = _objects(finished).subject()
            pixels = layout.applied(cut_out(finished.picture, *subject, cancelled=cancelled.is_set))
            image = as_qimage(pixels).copy()
            if dpi := finished.picture.dpi:
                image.setDotsPerMeterX(round(dpi[0] / _METRES_PER_INCH))
                image.setDotsPerMeterY(round(dpi[1] / _METRES_PER_INCH))
            return image

        def done(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self._notices.say("The cut-out is on the clipboard.")

        if self._has_work():
            self._run("Cutting out…", job, done, cancelled.set)

    def _export_table(self) -> None:
        if path := self._target("measurements", (".csv",)):
            self._export_dataset(None, DatasetChoice("csv", path, only_done=False, confirmed=True))

    def _export_folder(self) -> None:
        folder, image = self._folder.folder, self._editor.image
        if folder is not None:
            source, count = folder.path, len(folder.images)
        elif image is not None and self._has_work(anywhere=True):
            source, count = image.shown.picture.path or Path.home() / image.name, 1
        else:
            return
        format = "cutouts" if self._cutout.isVisible() else self._preferences.get("format", "")
        if choice := export.ask_dataset(self._window, source, count, format, self._cutout.output):
            self._cutout.set_output(choice.cutouts or self._cutout.output)
            self._preferences.set("format", choice.format)
            self._export_dataset(folder, choice)

    def _export_dataset(self, folder: Folder | None, choice: DatasetChoice) -> None:
        """Of the saved files, once they are up to date. Without a folder, of the one image."""
        cancelled, current = threading.Event(), self._editor.image
        topic = self._begin("Exporting…", cancelled.set)

        def job() -> "Report":
            from scribblecut.core.document.export import export_folder

            progress = partial(self._worker.post, self._notices.progress, topic)
            source, only = (folder, None) if folder else _alone(current)
            return export_folder(
                source,
                choice.format,
                choice.out,
                progress,
                cancelled.is_set,
                only_done=choice.only_done,
                only=only,
                confirmed=choice.confirmed,
                validation=choice.split.share,
                seed=choice.split.seed,
                cutouts=choice.cutouts,
            )

        def when_saved(saved: bool) -> None:
            if not saved:
                self._end(topic)
                self._notices.problem(
                    "Nothing was exported, since some work is not saved.", "exported"
                )
            else:
                self._start(topic, job, partial(self._report, choice.out))

        self._autosaver.when_saved(when_saved)

    def _report(self, out: Path, report: "Report") -> None:
        text = " ".join([report.summary, *report.warnings])
        text = f"{text} See {out}" if report.exported else text
        if report.skipped:
            listing = partial(export.show_skipped, self._window, report.skipped)
            self._notices.problem(text, "exported", {"List skipped": listing})
        elif report.warnings:
            self._notices.problem(text, "exported")
        else:
            self._notices.say(text, "exported")

    def _run(
        self,
        text: str,
        job: Callable[[Finished], Result],
        done: Callable[[Result], None],
        cancel: Callable[[], None] | None = None,
    ) -> None:
        topic = self._begin(text, cancel)

        def when_finished(finished: Finished | None) -> None:
            if finished is None:
                self._end(topic)
                self._notices.problem("Nothing was exported, since the mask failed.", "exported")
            else:
                self._start(topic, partial(job, finished), done)

        self._editor.when_finished(when_finished)

    def _begin(self, text: str, cancel: Callable[[], None] | None = None) -> str:
        self.under_way += 1
        topic = f"export {next(_numbers)}"
        self._notices.clear("exported", "news")
        self._notices.working(text, topic, cancel)
        return topic

    def _start(self, topic: str, job: Callable[[], Result], done: Callable[[Result], None]) -> None:
        future = self._worker.add(job, done, partial(self._notices.failure, topic="exported"))
        future.add_done_callback(lambda _: self._worker.post(self._end, topic))

    def _end(self, topic: str) -> None:
        self.under_way -= 1
        self._notices.clear(topic)


_numbers = itertools.count()


def _alone(image: OpenImage | None) -> tuple[Folder, Path]:
    if image is None:
        raise InputError("there is no image to export")
    return Folder(image.store.image.parent, subfolders=False), image.store.image


def _write_mask(path: Path, finished: Finished) -> None:
    write_mask(path, finished.labels)


def _write_overlay(path: Path, finished: Finished) -> None:
    from scribblecut.core.cutout.overlay import overlay_file

    colours = {o.id: finished.image.colour(o.id, o.class_id) for o in finished.work.objects}
    write_bytes(path, overlay_file(path, finished.picture, finished.labels, colours))


def _objects(finished: Finished) -> PageObjects:
    _, work, picture, page = finished
    return PageObjects(picture, page.masks, work.hidden, finished.labels, page.cutout_edges)


def _write_cutouts(
    path: Path, finished: Finished, *, options: CutoutOptions, cancelled: Callable[[], bool]
) -> str | None:
    from scribblecut.core.cutout.writer import cutout_files

    files = dict(cutout_files(path, _objects(finished), options, cancelled))
    if cancelled():
        raise Cancelled
    write_together(*with_record(path, files, finished.image.store.image))
    return f"{next(iter(files))} and {len(files) - 1} more" if len(files) > 1 else str(*files)
