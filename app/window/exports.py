"""Exports. Each holds the finished mask of the work as it was when the user asked."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from scribblecut.core.cutout.layout import CutoutOptions, Layout
from scribblecut.core.cutout.objects import PageObjects
from scribblecut.core.errors import Cancelled, InputError, Stop
from scribblecut.core.image.display import to_display
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.atomic import refuse_overwriting, write_bytes, write_together
from scribblecut.core.io.datasets.names import shortened
from scribblecut.core.io.images.masks import write_mask
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.outputs import refuse_replacing_work, with_record
from scribblecut.core.project.runner import Job, Result

from .canvas.frames import as_qimage
from .commands import Actions
from .dialogs import export, paths
from .dialogs.cutout import described
from .dialogs.export import DatasetChoice
from .editor import Editor, Finished
from .panels.cutout import CutoutSection
from .panels.notices import Notices
from .panels.table import MeasurementTable
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.project.export import Report

Writer = Callable[[Path, Finished, Stop], str | None]  # says what it wrote, if not just the path
_LANE, _RESULT = "exports", "exported"
_METRES_PER_INCH = 0.0254


class Exports(QObject):
    """Serves the export commands. `under_way` has the jobs that closing must wait for."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        cutout: CutoutSection,
        table: MeasurementTable,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._cutout = window, editor, cutout
        self._table, self._notices, self._preferences = table, notices, preferences
        self.under_way: set[Job] = set()
        actions.serve(
            export_mask=partial(self._ask, "mask", (".png",), _write_mask),
            export_overlay=partial(self._ask, "overlay", (".png", ".jpg", ".webp"), _write_overlay),
            export_cutout=self._export_cutout,
            export_table=self._export_table,
            export_folder=self._export_folder,
            copy=self._copy,
        )

    def _target(self, kind: str, suffixes: tuple[str, ...]) -> Path | None:
        """Ask for the file to write. None means that there is no work, or the user cancelled."""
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
        """Tell whether the page on screen, or with `anywhere` any, has work. If not, say so."""
        work = self._editor.work
        if work is not None and (work.pages if anywhere else self._editor.index in work.pages):
            return True
        self._notices.say("There is nothing to export yet. Draw over an object first.")
        return False

    def _ask(self, kind: str, suffixes: tuple[str, ...], write: Writer) -> None:
        if (image := self._editor.image) is None or not (path := self._target(kind, suffixes)):
            return
        own_files = [image.path, image.document.store.path]

        def make(finished: Finished, cancelled: Stop) -> str:
            refuse_overwriting(path, own_files)
            refuse_replacing_work(path)
            return f"Exported {write(path, finished, cancelled) or path}"

        self._run(f"Exporting the {kind}…", make, self._notices.say)

    def _export_cutout(self) -> None:
        write = partial(_write_cutouts, options=self._cutout.output)
        self._ask("cut-out", (".png", ".webp", ".jpg"), write)

    def _copy(self) -> None:
        layout = self._cutout.output.layout
        look = _look(CutoutOptions(layout))

        def make(finished: Finished, cancelled: Stop) -> QImage:
            from scribblecut.core.cutout.cutout import cut_out

            subject = _objects(finished).subject()
            pixels = layout.applied(cut_out(finished.picture, *subject, cancelled=cancelled))
            image = as_qimage(pixels).copy()
            if dpi := finished.picture.dpi:
                image.setDotsPerMeterX(round(dpi[0] / _METRES_PER_INCH))
                image.setDotsPerMeterY(round(dpi[1] / _METRES_PER_INCH))
            return image

        def done(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self._notices.say(f"The cut-out is on the clipboard{look}.")

        if self._has_work():
            self._run("Cutting out…", make, done)

    def _export_table(self) -> None:
        if path := self._target("measurements", (".csv",)):
            self._export_dataset(None, DatasetChoice("csv", path, only_done=False, confirmed=True))

    def _export_folder(self) -> None:
        folder, image = self._editor.project.folder, self._editor.image
        if folder is not None:
            source, count = folder.path, len(folder.images)
        elif image is not None and self._has_work(anywhere=True):
            source, count = image.shown.picture.path or Path.home() / image.name, 1
        else:
            return
        is_stack = image is not None and image.shown.picture.pages > 1
        key, usual = ("stack_format", "tiff") if is_stack else ("format", "masks")
        format = self._format_on_screen or self._preferences.get(key, usual)
        if choice := export.ask_dataset(self._window, source, count, format, self._cutout.output):
            self._cutout.set_output(choice.cutouts or self._cutout.output)
            self._preferences.set(key, choice.format)
            self._export_dataset(folder, choice)

    @property
    def _format_on_screen(self) -> str | None:
        """The format of the cut-out or the table that the user is looking at, if either shows."""
        if self._cutout.isVisible():
            return "cutouts"
        return self._table.format if self._table.isVisible() else None

    def _export_dataset(self, folder: Folder | None, choice: DatasetChoice) -> None:
        """Export the saved files once they are up to date: the folder's, or else the image's."""
        image = self._editor.image
        only = image.path if image and folder is None else None

        def work(job: Job) -> "Report":
            from scribblecut.core.project.export import export_folder

            source = Folder(only.parent, subfolders=False) if only else folder
            assert source is not None
            return export_folder(
                source,
                choice.format,
                choice.out,
                job.progress,
                job.cancelled,
                only_done=choice.only_done,
                only=only,
                confirmed=choice.confirmed,
                validation=choice.split.share,
                seed=choice.split.seed,
                cutouts=choice.cutouts,
                polygons=choice.polygons,
                tolerance=choice.tolerance,
            )

        self._editor.interrupt()
        done = partial(self._report, choice.out)
        self._follow("Exporting…", self._editor.project.start(_LANE, work, done, self._fail))

    def _report(self, out: Path, report: "Report") -> None:
        text = " ".join([report.summary, *report.warnings])
        text = f"{text} See {out}" if report.exported else text
        choices = export.list_choice(self._window, report.skipped, report.class_counts)
        show = self._notices.problem if report.warnings or report.skipped else self._notices.say
        show(export.with_counts(text, report.class_counts), _RESULT, choices)

    def _run(
        self, text: str, make: Callable[[Finished, Stop], Result], done: Callable[[Result], None]
    ) -> None:
        """Make something from the page on screen as it is now, once its mask is finished."""
        asked: Future[Finished | None] = Future()

        def work(job: Job) -> Result:
            if (finished := job.result_of(asked)) is None:
                raise InputError("Nothing was exported, since the mask failed.")
            return make(finished, job.cancelled)

        self._editor.when_finished(asked.set_result)
        self._follow(text, self._editor.runner.start(_LANE, work, done, self._fail))

    def _follow(self, text: str, job: Job) -> None:
        self.under_way.add(job)
        job.ended.add(partial(self.under_way.remove, job))
        self._notices.clear(_RESULT, "news")
        self._notices.follow(job, text, f"export {id(job)}")

    def _fail(self, error: BaseException) -> None:
        self._notices.failure(error, _RESULT)


def _write_mask(path: Path, finished: Finished, _: Stop) -> None:
    write_mask(path, finished.work.painted(finished.page))


def _write_overlay(path: Path, finished: Finished, _: Stop) -> None:
    """Write the objects over the picture, whose channels look as they do on screen."""
    from scribblecut.core.cutout.overlay import overlay_file

    picture = finished.picture
    pixels = to_display(picture, None, finished.contrast, finished.work.channels)
    shown = replace(Picture.of(pixels, alpha=picture.has_alpha), dpi=picture.dpi)
    colours = finished.colourer(finished.work, finished.page).of(finished.page.objects)
    write_bytes(path, overlay_file(path, shown, finished.page.labels, colours))


def _objects(finished: Finished) -> PageObjects:
    return PageObjects(finished.picture, finished.page, finished.work.hidden)


def _write_cutouts(
    path: Path, finished: Finished, cancelled: Stop, *, options: CutoutOptions
) -> str | None:
    from scribblecut.core.cutout.writer import cutout_files

    files = dict(cutout_files(path, _objects(finished), options, cancelled))
    if cancelled():
        raise Cancelled
    write_together(*with_record(path, files, finished.store.image))
    names = f"{next(iter(files))} and {len(files) - 1} more" if len(files) > 1 else str(*files)
    return names + _look(options)


def _look(options: CutoutOptions) -> str:
    """Return words for a layout that is not the plain one, since it may be from an earlier day."""
    return "" if options.layout == Layout() else f" ({described(options).lower()})"
