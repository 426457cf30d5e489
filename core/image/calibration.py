"""A stack's physical scale, and which of the file's and the user's values is used."""

from dataclasses import replace
from typing import NamedTuple

from .picture import Header
from .pixel_size import PixelSize
from .units import converted


class Calibration(NamedTuple):
    """The steps from pixel to pixel, slice to slice and frame to frame. None is not known."""

    pixel_size: PixelSize | None = None
    slice_spacing: float | None = None  # in the pixel size's unit
    frame_interval: float | None = None  # seconds

    @classmethod
    def of(cls, header: Header) -> "Calibration":
        return cls(header.pixel_size, header.slice_spacing, header.frame_interval)

    def over(self, other: "Calibration") -> "Calibration":
        """Return these values, with `other`'s for those that are not known.

        The other spacing is converted to this pixel size's unit, or dropped if it cannot be.
        """
        spacing = other.slice_spacing
        if spacing and self.pixel_size and other.pixel_size:
            spacing = converted(spacing, other.pixel_size.unit, self.pixel_size.unit)
        return Calibration(
            self.pixel_size or other.pixel_size,
            self.slice_spacing or spacing,
            self.frame_interval or other.frame_interval,
        )


class TypedCalibration(NamedTuple):
    """The values that the user gave: some overrule a file's, and some stand in for missing ones."""

    overruling: Calibration = Calibration()
    default: Calibration = Calibration()

    def given(self, stated: Calibration) -> Calibration:
        """Return the values by which a file is measured, given those that it has `stated`."""
        return self.overruling.over(stated).over(self.default)

    def applied_to(self, header: Header) -> Header:
        """Return a file's header with the values by which it is measured.

        A stack that names no axis is a time-lapse if it has a frame interval and no slice spacing.
        """
        size, spacing, interval = self.given(Calibration.of(header))
        if header.axes == (("I", header.pages),) and interval and not spacing:
            header = replace(header, axes=(("T", header.pages),))
        return replace(header, pixel_size=size, slice_spacing=spacing, frame_interval=interval)
