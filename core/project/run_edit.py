"""Making a run's changes to the documents as they come, and taking them back as one step."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..document.changes import Change
from ..document.history import clock
from .document import Document
from .folder_history import FolderHistory, FolderStep
from .runner import Job
from .runs import Run

# Changes that come faster than this are shown and saved together. Each save writes the image's
# whole work, so a stack waits longer for each page that it has, or saving would take over the run.
_DELIVERY_SECONDS, _SECONDS_PER_PAGE = 0.25, 0.005

WithDocument = Callable[[Path, Callable[[Document], object]], object]


class RunEdit:
    """What one run does to a folder. Its first change adds a step to `steps`, if they are given.

    `with_document` calls a function with an image's document, in the order of its own calls.
    `await_saving` waits on a job's thread until the documents are solved and saved.
    """

    def __init__(
        self,
        run: Run,
        with_document: WithDocument,
        await_saving: Callable[[Job], object],
        steps: FolderHistory | None,
    ) -> None:
        self._run, self._with_document, self._steps = run, with_document, steps
        self._await_saving, self._since = await_saving, next(clock)
        self._images: dict[Path, None] = {}  # those that the run has reached, in order
        self._reverses: dict[Path, Change] = {}  # what the next undo or redo does to each
        self._job: Job | None = None
        self._was_undone = False

    def carry_out(self, job: Job) -> Run:
        """Work out the changes on the job's thread, and send them to the owner's in batches."""
        batch: dict[Path, Change] = {}
        pages, due = Counter[Path](), 0.0
        changes = self._run.changes(job.progress, job.cancelled, partial(self._have_solved, job))
        try:
            for path, change in changes:
                batch[path] = batch[path].then(change) if path in batch else change
                pages[path] += 1
                if (now := time.monotonic()) >= due:
                    job.post(self._take, job, batch)
                    batch, due = {}, now + max(_DELIVERY_SECONDS, _SECONDS_PER_PAGE * pages[path])
        finally:
            job.post(self._take, job, batch)
        return self._run

    def _have_solved(self, job: Job, path: Path) -> None:
        """Have the owner open an image's work, and wait until it has solved and saved that."""
        job.post(self._with_document, path, lambda document: None)
        self._await_saving(job)

    def _take(self, job: Job, changes: dict[Path, Change]) -> None:
        """Make a batch of changes on the owner's thread, unless the run has been undone."""
        if self._was_undone or not changes:
            return
        if self._steps and self._job is None:
            self._steps.add(FolderStep(self._run.title, self._swap, self._swap, self._since))
        self._job = job
        for path, change in changes.items():
            self._images[path] = None
            self._with_document(path, partial(self._apply, path, change))

    def _swap(self) -> None:
        """Undo the run, or redo it. If it is still going it stops, and late results are dropped."""
        assert self._job is not None
        self._was_undone = True
        self._job.cancel()
        for path in self._images:
            self._with_document(path, partial(self._reverse, path))

    def _reverse(self, path: Path, document: Document) -> None:
        if path in self._reverses:
            self._apply(path, self._reverses.pop(path), document)

    def _apply(self, path: Path, change: Change, document: Document) -> None:
        """Make a change to one document, and note how the next undo or redo takes it back."""
        if self._steps:
            reverse, earlier = change.reverse(document.committed), self._reverses.get(path)
            self._reverses[path] = reverse.then(earlier) if earlier else reverse
        document.history.rewrite(change.applied_to, self._since)
        document.use_regions(document.store.classes.regions)  # they may have changed since the run
