"""ICC profiles for the colour codes of ITU-T H.273: `nclx` in HEIC and AVIF, and `cICP` in PNG."""

from functools import cache

import imagecodecs
import numpy as np

from ...arrays import Doubles

_D65 = (0.3127, 0.3290)
_BT709 = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06), _D65
_BT601 = (0.630, 0.340), (0.310, 0.595), (0.155, 0.070), _D65
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
# The chromaticities of red, green, blue and white.
_PRIMARIES = {
    4: ((0.67, 0.33), (0.21, 0.71), (0.14, 0.08), (0.310, 0.316)),
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06), _D65),
    6: _BT601,
    7: _BT601,
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    11: (*_P3, (0.314, 0.351)),
    12: (*_P3, _D65),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_PQ, _HLG = 16, 18
_WHITE_NITS = 203  # of paper in an HDR picture, by ITU-R BT.2408
_KNEE = 0.8  # the share of white above which HDR light is compressed


@cache
def cicp_profile(primaries: int, transfer: int) -> bytes | None:
    """Return the ICC profile for these H.273 codes, or None for sRGB.

    Video's transfer curves and unspecified codes count as sRGB's.
    """
    if primaries not in _PRIMARIES and transfer not in (*_GAMMAS, _PQ, _HLG):
        return None
    *colours, white = _PRIMARIES.get(primaries, _BT709)
    curve = _linear_light(np.linspace(0, 1, 1024), transfer)
    return bytes(
        imagecodecs.cms_profile(
            "rgb",
            whitepoint=(*white, 1.0),
            primaries=[value for colour in colours for value in (*colour, 1.0)],
            transferfunction=np.rint(65535 * curve).astype(np.uint16),
        )
    )


def _linear_light(signal: Doubles, transfer: int) -> Doubles:
    """Decode a `signal` from 0 to 1 into linear light from 0 to 1. HDR is tone-mapped."""
    if transfer in _GAMMAS:
        return signal ** _GAMMAS[transfer]
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    elif transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    else:
        return np.where(signal > 0.04045, ((signal + 0.055) / 1.055) ** 2.4, signal / 12.92)
    light = nits / _WHITE_NITS
    return np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh((light - _KNEE).clip(0) / (1 - _KNEE))
