"""An experiment's outcomes as a summary, a row per image, and a contact sheet."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bytes
from ..settings import METHODS, Settings
from .contact_sheet import contact_sheet
from .metrics import Scores
from .trials import Outcome

_TITLES = ("Error rate", "F1", "Jaccard", "Hausdorff")
_DIGITS = (3, 3, 3, 1)  # of each mean
_SHEET_TILES = 2000  # about 60 megapixels, which viewers still open


def summary(trials: Sequence[Settings], outcomes: Sequence[Outcome]) -> str:
    """Return a Markdown table of each measure's mean and variance, and the median time."""
    scores = np.array([outcome.scores for outcome in outcomes])
    seconds = np.median([outcome.seconds for outcome in outcomes], axis=0)
    rows = [["Method", "beta", "gamma", *_TITLES, "ms"]]
    for index, settings in enumerate(trials):
        measures = [
            f"{values.mean():.{digits}f} ({values.var():.{digits}f})"
            for values, digits in zip(scores[:, index].T, _DIGITS, strict=True)
        ]
        beta, _, gamma = ("" if weight is None else f"{weight:g}" for weight in _weights(settings))
        rows.append([settings.method, beta, gamma, *measures, f"{1000 * seconds[index]:.0f}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def score_rows(trials: Sequence[Settings], outcomes: Sequence[Outcome]) -> list[list[object]]:
    """Return the table of scores: a header, then a row for each image and trial."""
    rows: list[list[object]] = [
        ["image", "method", "k", "beta", "beta_ant", "gamma", *Scores._fields, "seconds"]
    ]
    for name, scores, seconds, _ in outcomes:
        for settings, measures, time in zip(trials, scores, seconds, strict=True):
            results = (round(value, 6) for value in (*measures, time))
            rows.append([name, settings.method, settings.k, *_weights(settings), *results])
    return rows


def worst_first_sheet(trials: Sequence[Settings], outcomes: Sequence[Outcome]) -> Bytes:
    """Return an RGB contact sheet of as many images as fit, by rising Jaccard."""
    ranked = sorted(outcomes, key=lambda outcome: sum(scores.jaccard for scores in outcome.scores))
    titles = [_title(settings, trials) for settings in trials]
    return contact_sheet(
        [
            (
                miniature,
                [name, *(f"{s.jaccard:.2f} {t}" for s, t in zip(scores, titles, strict=True))],
            )
            for name, scores, _, miniature in ranked[: _SHEET_TILES // (len(trials) + 1) + 1]
            if miniature
        ]
    )


def _weights(settings: Settings) -> tuple[float | None, float | None, float | None]:
    """Return β, β_ant and γ as used, or None where the method has no such parameter."""
    method = METHODS[settings.method]
    return (
        settings.must_link_weight if method.beta else None,
        settings.cannot_link_weight if method.beta else None,
        settings.potts_weight if method.gamma else None,
    )


def _title(settings: Settings, trials: Sequence[Settings]) -> str:
    """Return a trial's method, with the weights that tell it from that method's other trials."""
    title = settings.method
    for name in ("beta", "gamma"):
        if len({getattr(other, name) for other in trials if other.method == settings.method}) > 1:
            title += f" {name} {getattr(settings, name):g}"
    return title
