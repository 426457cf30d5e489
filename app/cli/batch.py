"""What `apply` and `propagate` share: opening a folder or a stack, and saving the results."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from .folders import open_folder
from .options import say

if TYPE_CHECKING:
    from scribblecut.core.document.automatic import Result
    from scribblecut.core.document.batches import Batch


def run_batch(
    options: Namespace, results: "Callable[[Batch, str | None], Iterable[Result]]"
) -> int:
    """Save the `results` for the folder or stack in `options`, and return the exit status."""
    from scribblecut.core.document.batches import Batch
    from scribblecut.core.document.folder import Folder
    from scribblecut.core.predictors.models import model_name

    path = options.path
    only = None if path.is_dir() else path
    folder = Folder(path.parent, subfolders=False) if only else open_folder(path, options.include)
    batch = Batch(folder, only)
    try:
        found = results(batch, model_name(options.assist))
        with options.signals.only_while_waiting(found) as interruptible:
            batch.save(interruptible)
    finally:
        for reason in batch.skipped:
            say(f"skipped {reason}")
    print(batch.summary)
    return 0
