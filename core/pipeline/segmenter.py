"""The public way from pixels and strokes to a mask."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Box
from ..errors import InputError
from ..graph.views import Views
from ..image.pyramid import Pyramid
from ..masks.raster import rasterise
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke, Tool
from ..predictors.contract import Predictor, Prompt
from ..predictors.network.learned import LearnedPredictor
from ..settings import DEFAULT_METHOD, K, Settings
from .nodes import probabilities
from .sketch import Stop, sided
from .solver import Solver, predicts_objects
from .whole import node_scale, whole_links

Assist = bool | str | os.PathLike[str]


class Segmenter:
    """One image, with all that does not depend on the strokes. Use it from one thread at a time.

    Parameters
    ----------
    pixels : (H, W) or (H, W, C) array
        Of any real type. It is not copied, so do not change it afterwards.
    assist : bool, str or path
        Predict links with SAM 2.1: True for the default model, or a model's name or folder.
    predictor : Predictor, optional
        Replaces the built-in predictor.
    """

    def __init__(
        self, pixels: ArrayLike, *, assist: Assist = False, predictor: Predictor | None = None
    ) -> None:
        self._views = Views(np.asarray(pixels))
        self.shape = self._views.shape
        self._solver = self._assisted = Solver(self._views, predictor or LearnedPredictor())
        self.assistant: Predictor | None = None
        if assist:
            from ..predictors.sam.sam import SamPredictor  # imports torch

            assistant = SamPredictor() if assist is True else SamPredictor(os.fspath(assist))
            assistant.prepare(np.asarray(pixels))
            self.assistant = assistant

    def segment(
        self,
        strokes: ArrayLike,
        *,
        prior: ArrayLike | None = None,
        method: str = DEFAULT_METHOD,
        k: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        beta_ant: float | None = None,
        elementwise: bool = False,
        everywhere: bool = False,
    ) -> Array:
        """The mask for a set of strokes.

        Parameters
        ----------
        strokes : (H, W) integer array
            0 where unmarked, BACKGROUND, or 1, 2, ... for the objects.
        prior : (H, W) integer array, optional
            A mask to correct. It changes only round the strokes that disagree with it.
        method : str
            A key of `settings.METHODS`.
        k, beta, gamma : float, optional
            The size of superpixels, the weight of the links and the weight of smoothness.
        beta_ant : float, optional
            The weight of cannot-links, if it is to differ from `beta`.
        elementwise : bool
            Multiply the links by the affinities, as the paper does.
        everywhere : bool
            Select similar regions even where they touch no stroke.

        Returns
        -------
        (H, W) integer array
            0 for background and 1, 2, ... for the objects: uint8, or int16 past label 255.
        """
        k = K.default if k is None else k
        settings = Settings(method, k, beta, gamma, beta_ant, bool(elementwise), bool(everywhere))
        marks = self._checked("strokes", strokes, BACKGROUND)
        old = None if prior is None else self._checked("prior", prior, 0)
        if old and list(old.areas) == [255] and 255 not in marks.areas:
            old = old.mapped(np.sign)  # a black-and-white mask, as PNG files hold one object
        mask = self.finish(marks, settings, old)
        return mask.dense(np.uint8 if mask.values.max() <= 255 else np.int16)

    def preview(self, marks: Runs, settings: Settings, prior: Runs | None = None) -> Runs:
        """The result on superpixels, from the built-in predictor: fast enough to follow a drag."""
        return self._solver.preview(marks, settings, prior)

    def finish(
        self,
        marks: Runs,
        settings: Settings,
        prior: Runs | None = None,
        cancelled: Stop = lambda: False,
    ) -> Runs:
        """The result on pixels. Raises `Cancelled` soon after `cancelled` returns true."""
        return self._best_solver().finish(marks, settings, prior, cancelled)

    def superpixels(self, settings: Settings) -> tuple[Array, int]:
        """The nodes of the whole image, and how many image pixels one of their pixels spans."""
        view = self._views.whole
        return view.graph(node_scale(settings)).regions, view.frame.step

    def links(
        self, marks: Runs, settings: Settings, prior: Runs | None = None
    ) -> tuple[Array, Array, int]:
        """At the scale of `superpixels`: the label that each pixel is pulled to, how strongly
        from 0 to 1, and that scale."""
        view = self._views.whole
        labels = sorted({*marks.areas, *(prior.areas if prior else ())} - {BACKGROUND})
        if not labels or not (marks or predicts_objects(settings)):
            pull = np.zeros((view.graph(node_scale(settings)).count, 2))
        elif predicts_objects(settings):
            pull = probabilities([self._odds(marks, label, settings, prior) for label in labels])
        else:
            pull = whole_links(view, marks, labels, settings)
        *_, runner_up, strongest = np.sort(pull, axis=1).T
        beta = settings.must_link_weight
        strength = ((strongest - runner_up) * beta / (1 + beta)).astype(np.float32)
        regions, step = self.superpixels(settings)
        return np.array([0, *labels])[pull.argmax(axis=1)][regions], strength[regions], step

    def _odds(self, marks: Runs, label: int, settings: Settings, prior: Runs | None) -> Array:
        old = prior.only(label) if prior and label in prior.areas else None
        solver = self._best_solver()
        seen = [sided(marks, label)]
        if not old:
            seen = [solo.marks for solo in solver.objects.solos(marks, [label], settings)]
        prompts = (Prompt(self._views.whole, settings.k, each, old) for each in seen)
        return np.max([solver.predictor.predict(prompt) for prompt in prompts], axis=0)

    def _best_solver(self) -> Solver:
        """The assistant's, if there is one."""
        if self.assistant is None:
            return self._solver
        if self._assisted.predictor is not self.assistant:
            self._assisted = Solver(self._views, self.assistant)
        return self._assisted

    def _checked(self, name: str, picture: ArrayLike, lowest: int) -> Runs:
        array = np.asarray(picture)
        if array.shape != self.shape:
            raise InputError(f"{name} must have the image's shape {self.shape}, not {array.shape}")
        if array.dtype.kind not in "biu":
            raise InputError(f"{name} must be an array of integers, not of {array.dtype}")
        runs = Runs.from_dense(array)
        values = array.ravel()[runs.starts]
        if values.min() < lowest or values.max() > MAX_LABEL:
            found = values.min() if values.min() < lowest else values.max()
            raise InputError(f"{name} must hold labels from {lowest} to {MAX_LABEL}, not {found}")
        return runs


def segment(
    pixels: ArrayLike, strokes: ArrayLike, *, assist: Assist = False, **options: Any
) -> Array:
    """The mask for one set of strokes. The options are those of `Segmenter.segment`.

    Examples
    --------
    >>> pixels = np.zeros((60, 80), np.uint8)
    >>> pixels[20:40, 30:60] = 200
    >>> strokes = np.zeros(pixels.shape, np.int16)
    >>> strokes[28:32, 35:55] = 1
    >>> int(segment(pixels, strokes).sum())
    600
    """
    return Segmenter(pixels, assist=assist).segment(strokes, **options)


def warm_up() -> None:
    """Run the kernels that usual images need, so that they are compiled and loaded."""
    for deep in (np.zeros((2, 2), np.uint16), np.full((2, 2), np.nan, np.float32)):
        Pyramid(deep).level(1)
    shape = 600, 600
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[Box(200, 200, 400, 400).slices] = 200
    path = ((250.0, 250.0), (350.0, 300.0), (300.0, 350.0))
    marks, _ = rasterise((Stroke(1, 8, path), Stroke(1, 1, path, Tool.LASSO)), shape)
    Segmenter(pixels).finish(marks, Settings())
