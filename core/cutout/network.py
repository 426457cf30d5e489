"""The two matting networks: small U-Nets that run on ONNX Runtime.

All but the last function are shared with `training/`, which gives them tensors.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..predictors.sam.graph import Graph, Tensor
from .features import PLANES

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
# The channels at each level of a network. A level is half the size of the one before it.
WIDTHS = {"coarse": (16, 32, 48, 64, 64), "fine": (16, 32)}
OUTPUTS = {"coarse": 3, "fine": 4}
_SPILL = 0.2  # more of the background is taken out than alpha implies, since `front` holds some
GRID = 2 ** (len(WIDTHS["coarse"]) - 1)  # the coarse network's input is a multiple of this


def u_net(
    features: Any, levels: int, convolve: Callable[..., Any], doubled: Callable[[Any], Any]
) -> Any:
    """Return a network's raw output.

    `convolve(name, inputs, stride, added, relu)` applies a layer, and `doubled` enlarges planes.
    """
    skips = [convolve("first", features)]
    for level in range(1, levels):
        state = convolve(f"down{level}", skips[-1], stride=2)
        skips.append(convolve(f"across{level}", state, added=state))
    state = skips.pop()
    for level in reversed(range(levels - 1)):
        below = doubled(convolve(f"narrow{level}", state, relu=False))
        state = convolve(f"join{level}", skips.pop(), added=below)
        state = convolve(f"up{level}", state, added=state)
    return convolve("last", state, relu=False)


def coarse_alpha(features: Any, output: Any) -> Any:
    """Return alpha, not yet clipped. The network says how far to follow each implied alpha."""
    return 0.5 + output[0] + output[1] * features[0] + output[2] * features[1]


def fine_alpha(features: Any, output: Any) -> Any:
    """Return alpha, not yet clipped, as a correction of the coarse one."""
    return features[0] + output[0] + output[1] * features[1]


def own_colours(colours: Any, front: Any, back: Any, alpha: Any, output: Any) -> Any:
    """Return the object's colours without the background's, from the fine network's `output`.

    The network corrects a step from `front` towards the colours that mix to what is seen.
    """
    towards_front = 1 - alpha * alpha + output[2]
    from_back = (alpha + _SPILL) * (1 - alpha) + output[3]
    return colours + towards_front * (front - colours) + from_back * (colours - back)


@cache
def network(name: str, path: Path) -> Callable[[Floats], Floats]:
    """Load a network as a function from (PLANES, N, H, W) features to (C, N, H, W) outputs."""
    graph = Graph()
    with np.load(path) as archive:
        weights = {key: values.astype(np.float32) for key, values in archive.items()}

    def convolve(
        layer: str, inputs: Tensor, stride: int = 1, added: Tensor | None = None, relu: bool = True
    ) -> Tensor:
        kernel, bias = weights[f"{name}.{layer}.weight"], weights[f"{name}.{layer}.bias"]
        pads = [kernel.shape[-1] // 2] * 4
        result = graph("Conv", inputs, kernel, bias, strides=[stride] * 2, pads=pads)
        result = graph("Add", result, added) if added else result
        return graph("Relu", result) if relu else result

    def doubled(planes: Tensor) -> Tensor:
        return graph("Resize", planes, "", np.array([1.0, 1, 2, 2]), mode="linear")

    features = graph.input("features", "count", PLANES, "height", "width")
    session = graph.session([u_net(features, len(WIDTHS[name]), convolve, doubled)], threads=1)
    return lambda planes: session.run(None, {features: planes.swapaxes(0, 1)})[0].swapaxes(0, 1)
