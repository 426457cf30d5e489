"""ImageJ label TIFFs, whose values are the objects' ids."""

from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from ..io.datasets.imagej import write_label_stack
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer


class LabelStackWriter(Writer):
    """Writes one TIFF for each image, in which an object has its id on all its pages."""

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        first = samples[0]
        if any(sample.mask.shape != first.mask.shape for sample in samples):
            raise InputError(
                f"{first.image}: its labelled pages differ in size, so they make no stack; "
                "export them as PNG masks"
            )
        labels = {sample.page: sample.mask for sample in samples}
        with out.open(f"{self.names.of_image(first.image)}.tif") as file:
            write_label_stack(file, labels, first.header)
        return []
