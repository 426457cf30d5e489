"""The public entry points that turn pixels and strokes into a mask."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Box, Floats, Int32s, Integers
from ..classify.classification import ImageLabeller
from ..errors import Stop, never
from ..graph.views import Views
from ..image.picture import Picture
from ..image.pyramid import Pyramid
from ..masks.checks import checked_labels, dense_labels
from ..masks.raster import cover
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, Stroke
from ..predictors.contract import Neighbours, Predictor
from ..predictors.hub import model_folder
from ..predictors.models import Assist, family_of, model_name
from ..predictors.network.learned import LearnedPredictor
from ..settings import DEFAULT_METHOD, K, Settings
from .box import boxed
from .edit import Question
from .solver import Solver

Links = tuple[Int32s, Floats, int]


class Segmenter:
    """Segments one image, and keeps the work that does not depend on the strokes.

    Use it from one thread at a time.

    Parameters
    ----------
    pixels : (H, W) or (H, W, C) array, or a `Picture` from `read_image`
        Of any real type. It is not copied, so do not change it afterwards.
    alpha : bool
        Whether an array's last channel is opacity. A `Picture` says so itself.
    assist : bool, str or path
        Predict links with an assist model: True for the default one, or a model's name or folder.
    predictor : Predictor, optional
        Replaces the built-in predictor.
    """

    def __init__(
        self,
        pixels: ArrayLike | Picture,
        *,
        alpha: bool = False,
        assist: Assist = False,
        predictor: Predictor | None = None,
    ) -> None:
        picture = pixels if isinstance(pixels, Picture) else None
        values = picture.pixels if picture else np.asarray(pixels)
        alpha = picture.has_alpha if picture else bool(alpha)
        self._views, self._classify = Views(values, alpha), partial(ImageLabeller, values, alpha)
        self.shape, self.transparent = self._views.shape, self._views.transparent
        self._solver = Solver(self._views, predictor or LearnedPredictor(), self._classify())
        self._assisted = self._assisted_previews = self._solver
        self.assistant: Predictor | None = None
        if model := model_name(assist):
            picture = picture or Picture.of(values, alpha=alpha)
            folder, make_predictor = model_folder(model), family_of(model).load_code()
            self.assistant = make_predictor(picture, folder, never)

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
        channels: Sequence[int] | None = None,
    ) -> Integers:
        """Return the mask for a set of strokes.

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
            Take the strokes as examples, and select similar regions wherever they are.
        channels : list of int, optional
            The channels that `everywhere` sees, from 0, if not all.

        Returns
        -------
        (H, W) integer array
            0 for background and 1, 2, ... for the objects: uint8, or int16 past label 255.
        """
        k = K.default if k is None else k
        chosen = cast(tuple[int, ...] | None, channels)  # which `Settings` checks and converts
        settings = Settings(
            method, k, beta, gamma, beta_ant, bool(elementwise), bool(everywhere), chosen
        )
        marks = checked_labels("strokes", strokes, self.shape, BACKGROUND)
        old = None if prior is None else checked_labels("prior", prior, self.shape, 0)
        if old and list(old.areas) == [255] and 255 not in marks.areas:
            old = old.mapped(np.sign)  # a black-and-white mask, as PNG files hold one object
        return dense_labels(self.finish(marks, settings, old))

    def preview(self, marks: Runs, settings: Settings, prior: Runs | None = None) -> Runs:
        """Return unrefined labels for all `marks` at once, fast enough to follow a drag."""
        return self._best_solver(False).solve(marks, settings, prior, False, never)

    def finish(
        self, marks: Runs, settings: Settings, prior: Runs | None = None, cancelled: Stop = never
    ) -> Runs:
        """Return the refined labels for all `marks` at once, or a correction of `prior`.

        It raises `Cancelled` soon after `cancelled` returns true.
        """
        return self._best_solver(True).solve(marks, settings, prior, True, cancelled)

    def edit(
        self,
        mask: Runs,
        stroke: Runs,
        earlier: Runs,
        settings: Settings,
        *,
        neighbours: Neighbours | None = None,
        refined: bool = True,
        cancelled: Stop = never,
    ) -> Runs:
        """Return the pixels of one object that one stroke changes, from the arguments alone.

        Parameters
        ----------
        mask : Runs
            1 on the object as it is, which may be nowhere.
        stroke : Runs
            The new stroke: all 1 to add to the object, or all −1 to remove from it.
        earlier : Runs
            Earlier strokes that agree with `mask`: 1 for the object and −1 against it.
        neighbours : Neighbours, optional
            The other objects, which are cannot-linked to a stroke that adds.
        refined : bool
            False leaves the outline on the superpixels, for a preview.

        Returns
        -------
        Runs
            1 on the pixels that change, which all go the stroke's way. They include each pixel
            of the stroke that disagrees with `mask`. No other is marked the opposite way in
            `earlier`, or is added though transparent or a spared neighbour's. Each 8-connected
            part holds some of the stroke.
        """
        asked = Question(mask, stroke, earlier, neighbours or Neighbours.none(self.shape))
        return self._best_solver(refined).edit(asked, settings, refined, cancelled)

    def box(
        self,
        box: Box,
        settings: Settings,
        *,
        neighbours: Neighbours | None = None,
        refined: bool = True,
        cancelled: Stop = never,
    ) -> Runs:
        """Return 1 on the object that fills a `box` within the image. `edit` has the options.

        The result lies inside the box, on no spared neighbour and on no transparent pixel. It may
        have several parts. If nothing stands out in the box, it is all of the box.
        """
        predictor = self._best_solver(refined).predictor
        neighbours = neighbours or Neighbours.none(self.shape)
        return boxed(self._views, predictor, box, neighbours, settings, refined, cancelled)

    def under_pointer(
        self, click: Stroke, settings: Settings, labels: Runs | None = None, cancelled: Stop = never
    ) -> Runs:
        """Return 1 on the new object that a `click` would make, as quickly as a preview.

        `labels` are the objects that the page has already.
        """
        dab, nothing = cover(click, self.shape), Runs.empty(self.shape)
        under = (labels := labels or nothing).where(dab).areas
        neighbours = Neighbours(labels.without(*under), labels.only(*under))
        return self.edit(
            nothing,
            dab,
            nothing,
            settings,
            neighbours=neighbours,
            refined=False,
            cancelled=cancelled,
        )

    @property
    def classification(self) -> ImageLabeller:
        """The pixel classifier's view of this image, which gives examples and can be labelled."""
        return self._best_solver(False).classification

    def superpixels(self, settings: Settings) -> tuple[Int32s, int]:
        """Return each pixel's node on a reduced (h, w) grid, and the grid's step in pixels."""
        return self._solver.method(settings).graph(settings).regions, self._views.whole.frame.step

    def links(self, marks: Runs, settings: Settings) -> Links:
        """Compute the links from all `marks` at once, on a coarse grid, for display.

        Returns each pixel's (h, w) label and strength from 0 to 1, and the grid's step in pixels.
        """
        if settings.classifies:
            classifier = self.classification.fitted(marks, settings.channels, refined=False)
            return self.classification.links(classifier, settings, settings.channels)
        method = self._best_solver(False).method(settings)
        labels, (regions, step) = [n for n in marks.areas if n > 0], self.superpixels(settings)
        pull = np.zeros((method.graph(settings).count, 2))
        pull = method.links(marks, labels, settings) if labels else pull
        *_, runner_up, strongest = np.sort(pull, axis=1).T
        beta = settings.must_link_weight
        strength = ((strongest - runner_up) * beta / (1 + beta)).astype(np.float32)
        pulled = np.array([0, *labels], np.int32)[pull.argmax(axis=1)]
        return pulled[regions], strength[regions], step

    def edit_links(self, mask: Runs, stroke: Runs, earlier: Runs, settings: Settings) -> Links:
        """Compute the links of one edit, as `links` does. Label 1 means for the object."""
        solver, step = self._best_solver(False), self._views.whole.frame.step
        if not stroke or not solver.predicts(settings):
            return self.links(stroke.over(earlier), settings)
        pull = solver.editor.pull(
            Question(mask, stroke, earlier, Neighbours.none(self.shape)), settings
        )
        return (pull > 0).astype(np.int32), np.abs(pull), step

    def _best_solver(self, refined: bool) -> Solver:
        """Return the solver that uses the assistant, or the built-in one if there is none.

        Assisted previews have a solver of their own, so that no finished result comes from a
        preview's caches.
        """
        if self.assistant is None:
            return self._solver
        if self._assisted.predictor is not self.assistant:
            image = self._classify(self.assistant.feature_maps)
            self._assisted = Solver(self._views, self.assistant, image)
            self._assisted_previews = Solver(self._views, self.assistant.for_previews(), image)
        return self._assisted if refined else self._assisted_previews


def segment(
    pixels: ArrayLike | Picture,
    strokes: ArrayLike,
    *,
    alpha: bool = False,
    assist: Assist = False,
    prior: ArrayLike | None = None,
    method: str = DEFAULT_METHOD,
    k: float | None = None,
    beta: float | None = None,
    gamma: float | None = None,
    beta_ant: float | None = None,
    elementwise: bool = False,
    everywhere: bool = False,
    channels: Sequence[int] | None = None,
) -> Integers:
    """Return the (H, W) mask for one set of strokes. `Segmenter` explains the options.

    Examples
    --------
    >>> pixels = np.zeros((60, 80), np.uint8)
    >>> pixels[20:40, 30:60] = 200
    >>> strokes = np.zeros(pixels.shape, np.int16)
    >>> strokes[28:32, 35:55] = 1
    >>> int(segment(pixels, strokes).sum())
    600
    """
    return Segmenter(pixels, alpha=alpha, assist=assist).segment(
        strokes,
        prior=prior,
        method=method,
        k=k,
        beta=beta,
        gamma=gamma,
        beta_ant=beta_ant,
        elementwise=elementwise,
        everywhere=everywhere,
        channels=channels,
    )


def warm_up(refined: bool = True) -> None:
    """Compile or load the kernels that a stroke needs, or only its preview's if not `refined`."""
    shape = 64, 64
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[16:48, 16:48] = 200
    stroke, nothing = cover(Stroke(1, 3, ((25.0, 30.0), (40.0, 35.0))), shape), Runs.empty(shape)
    Segmenter(pixels).edit(nothing, stroke, nothing, Settings(), refined=refined)
    if refined:  # the first preview of a small image need not wait for this
        Pyramid(pixels).level(1)
