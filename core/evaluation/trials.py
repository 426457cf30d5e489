"""Running several settings on every image of a data set, on all cores."""

import multiprocessing
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..settings import METHODS, Settings
from ..solve.segmenter import segment, warm_up
from ..workers import worker_count
from .cases import Case
from .contact_sheet import Miniature
from .metrics import Scores, score

_SOLVES_PER_PROCESS = 16  # below which starting a process costs more than it saves


class Outcome(NamedTuple):
    """One image's results, in the order of the trials."""

    name: str
    scores: list[Scores]
    seconds: list[float]  # from new pixels to the finished mask
    miniature: Miniature | None


@dataclass(frozen=True)
class Experiment:
    """The settings to try on every image. `style` and `seed` are as in `Case.load`."""

    trials: tuple[Settings, ...]
    style: str | None = None
    seed: int = 0
    miniatures: bool = False


def swept(settings: Settings, parameter: str, values: Sequence[float]) -> list[Settings]:
    """Return `settings` with each value of "beta" or "gamma", or once if its method has none."""
    if getattr(METHODS[settings.method], parameter) is None:
        return [settings]
    return [replace(settings, **{parameter: value}) for value in values]  # type: ignore[arg-type]


def run_experiment(
    experiment: Experiment, cases: Sequence[Case], jobs: int | None = None
) -> Iterator[Outcome | str]:
    """Yield, for each case in order, its outcome or the reason why it was skipped."""
    worthwhile = len(cases) * len(experiment.trials) // _SOLVES_PER_PROCESS
    jobs = worker_count(min(jobs or worthwhile, len(cases)))
    attempt = partial(_attempt, experiment)
    if jobs == 1:
        warm_up()
        with threadpool_limits(1):
            yield from map(attempt, cases)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(attempt, cases)
    except BrokenProcessPool:
        raise InputError("a worker stopped, perhaps for lack of memory; try fewer jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(experiment: Experiment, case: Case) -> Outcome | str:
    try:
        loaded = case.load(experiment.style, experiment.seed)
    except InputError as error:
        return str(error)
    miniature = Miniature.of(loaded) if experiment.miniatures else None
    outcome = Outcome(loaded.name, [], [], miniature)
    for settings in experiment.trials:
        start = time.perf_counter()
        try:
            mask = segment(loaded.picture, loaded.strokes, **asdict(settings))
        except InputError as error:
            return f"{case.image}: {error}"
        outcome.seconds.append(time.perf_counter() - start)
        outcome.scores.append(score(mask, loaded.truth))
        if miniature:
            miniature.add(mask)
    return outcome


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process; the parent acts
    warm_up()
    threadpool_limits(1)  # or each process starts a BLAS thread for every core
