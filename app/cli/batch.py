"""What the commands that start a run share: opening a folder or stack, and waiting for the run."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .folders import open_folder
from .options import say, show_progress

if TYPE_CHECKING:
    from scribblecut.core.project.folder import Folder
    from scribblecut.core.project.runs import Run


def run_batch(
    options: Namespace, make_run: "Callable[[Folder, Path | None, str | None], Run]"
) -> int:
    """Carry out a run on the folder or stack in `options`, and return the exit status."""
    from scribblecut.core.predictors.models import model_name
    from scribblecut.core.project.folder import Folder
    from scribblecut.core.project.saved_files import SavedFiles

    path = options.path
    only = None if path.is_dir() else path
    folder = Folder(path.parent, subfolders=False) if only else open_folder(path, options.include)
    if only and (notice := SavedFiles(only.parent).notice_for(only)):
        say(notice)
    model = model_name(options.assist)
    carry_out(options, make_run(folder, only, model), model)
    return 0


def carry_out(options: Namespace, run: "Run", model: str | None) -> None:
    """Do a run, showing its progress, and print its report. Ctrl+C keeps what it has done."""
    from scribblecut.core.predictors.hub import model_folder
    from scribblecut.core.project.project import Project

    if model:
        model_folder(model)  # any download comes first, where Ctrl+C stops it at once
    project = Project(run.folder, undoable=False)
    project.solver.start(model)
    try:
        with options.signals.held() as interrupted:
            job = project.run(run)
            job.progressed.add(show_progress)
            project.wait(job, interrupted)
    finally:
        for reason in run.skipped:
            say(f"skipped {reason}")
    print(run.summary)
