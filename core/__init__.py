"""ScribbleCut's algorithms, document model and file formats.

The public names load on first use, so that the window opens before numba and SciPy do.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import InputError
from .masks.stroke import BACKGROUND
from .telemetry import turn_off_telemetry

if TYPE_CHECKING:
    from .io.images.reader import read_image
    from .project.document import Document
    from .solve.segmenter import Segmenter, segment
    from .superpixels.partition import egbis
    from .tables.clustering import cluster

turn_off_telemetry()  # here, since every way in passes here before it loads ONNX Runtime

__all__ = [
    "BACKGROUND",
    "Document",
    "InputError",
    "Segmenter",
    "cluster",
    "egbis",
    "read_image",
    "segment",
]

_HOMES = {
    "Document": ".project.document",
    "Segmenter": ".solve.segmenter",
    "cluster": ".tables.clustering",
    "egbis": ".superpixels.partition",
    "read_image": ".io.images.reader",
    "segment": ".solve.segmenter",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
