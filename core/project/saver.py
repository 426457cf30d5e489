"""Saving each document after every change, so that no edit waits for the disk."""

import copy
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from ..document.work import Work
from ..errors import InputError
from .document import Document
from .runner import Job, Runner
from .store import Store

FILES = "files"  # the lane on which saved work is read and written, so that the two keep order
# The seconds for which a save waits for an edit's mask. After that the edit is saved without one,
# so that a slow solver cannot lose a stroke.
PATIENCE = 0.3


class Failure(NamedTuple):
    """A save that failed. It is tried again when the work changes, or when the user asks."""

    work: Work
    error: InputError


class Saver:
    """Writes the documents whose work differs from their store's. Use it from the owner's thread.

    Nothing else records what is unsaved. A save works on a copy of the document's store, which
    takes the original's place when it is over, so no store changes while it is being read.
    `saved` is called with the document after each attempt.
    """

    def __init__(
        self, runner: Runner, documents: Collection[Document], saved: Callable[[Document], object]
    ) -> None:
        self._runner, self._documents, self._saved = runner, documents, saved
        self.failures: dict[Document, Failure] = {}
        self._writing: set[Document] = set()
        self._patience: Job | None = None

    @property
    def pending(self) -> bool:
        """Whether some work is being written or waits to be. A failed save does not count."""
        return bool(self._writing) or any(map(self._is_due, self._documents))

    def holds(self, document: Document) -> bool:
        """Tell whether forgetting the document would lose work."""
        return document in self._writing or document.is_unsaved

    def review(self, document: Document) -> None:
        """Save the document if that is due, or after a while if its mask is still to come."""
        if not document.is_unsaved and document not in self._writing:
            self.failures.pop(document, None)
        if document.history.dragging or not self._is_due(document):
            return
        if not document.committed.unsolved:
            self.save(document)
            if not any(each.committed.unsolved for each in self._documents):
                self.hurry()
        elif self._patience is None:
            self._patience = self._runner.start("patience", lambda job: job.rest(PATIENCE))
            self._patience.ended.add(self.hurry)

    def hurry(self) -> None:
        """Start every save that is due, without waiting for masks."""
        patience, self._patience = self._patience, None
        if patience:
            patience.cancel()
        for document in filter(self._is_due, list(self._documents)):
            self.save(document)

    def retry(self) -> None:
        """Try again every save that has failed."""
        for document in list(self.failures):
            self.save(document)

    def save(self, document: Document, *, take_over: bool = False) -> None:
        """Write a document now. With `take_over`, other work in its file is set aside."""
        if document not in self._writing:
            self._writing.add(document)
            store, work = copy.copy(document.store), document.committed
            write = partial(_attempt, store, work, take_over)
            self._runner.start(FILES, lambda _: write(), partial(self._end, document, store, work))

    def _is_due(self, document: Document) -> bool:
        """Tell whether a document has unsaved work, other than what last failed to save."""
        failure = self.failures.get(document)
        return document.is_unsaved and not (failure and failure.work is document.committed)

    def _end(self, document: Document, store: Store, work: Work, error: InputError | None) -> None:
        self._writing.remove(document)
        document.store = store
        self.failures.pop(document, None)
        if document in self._documents:
            if error:
                self.failures[document] = Failure(work, error)
            self._saved(document)


def _attempt(store: Store, work: Work, take_over: bool) -> InputError | None:
    """Save on the files' thread, and return the error if that fails."""
    try:
        store.save(work, take_over=take_over)
    except InputError as error:
        return error
    except Exception as error:  # a fault of ours must also leave the work marked as unsaved
        return InputError(f"{store.path}: cannot be saved ({error!r})")
    return None
