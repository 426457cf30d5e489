"""A format is one file and one entry in the table. This file is such a format, with its tests."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document
from scribblecut.core.io.datasets.annotations import Dataset, Entry, Instance, Instances
from scribblecut.core.io.datasets.formats import (
    FORMATS,
    Format,
    Reads,
    Writes,
    export_formats,
    import_formats,
)
from scribblecut.core.io.datasets.writer import TrainingWriter, Writer
from scribblecut.core.masks.runs import Runs


class ToyWriter(Writer):
    """Writes a line for each object, with the flat index of each of its pixels."""

    def write_page(self, out, sample, stem):
        pixels = (np.flatnonzero(mask.dense()) for mask in sample.objects.values())
        out.write(f"{stem}.toy", "\n".join(" ".join(map(str, each)) for each in pixels).encode())


def read_toy(source):
    def entry(path):
        def read(header):
            flat = np.arange(np.prod(header.shape)).reshape(header.shape)
            lines = (list(map(int, line.split())) for line in path.read_text().splitlines())
            return Instances([Instance(Runs.from_dense(np.isin(flat, n))) for n in lines], [])

        return Entry(path, path.name, read)

    return Dataset(list(map(entry, source.files(".toy"))))


def test_a_format_that_is_added_to_the_table_is_exported_and_imported(tmp_path, monkeypatch, label):
    toy = Format(Reads("toys", f"{__name__}:read_toy"), Writes("Toys", f"{__name__}:ToyWriter"))
    monkeypatch.setitem(FORMATS, "toy", toy)
    monkeypatch.chdir(tmp_path)
    label(tmp_path / "old/a.png", labels := np.diag([1, 1, 0, 2, 2]))
    (tmp_path / "new").mkdir()
    Image.new("L", (5, 5)).save("new/a.png")
    assert main(["export", "old", "--format", "toy", "-o", "out"]) == 0
    assert main(["import", "new", "--from", "out"]) == 0
    assert np.array_equal(Document.open("new/a.png").mask(), labels)


def test_every_entry_names_code_of_the_right_kind():
    assert all(callable(reads.load()) for reads in import_formats().values())
    for writes in export_formats().values():
        assert issubclass(writes.load(), Writer)
        assert issubclass(writes.load(), TrainingWriter) == writes.splits


@pytest.mark.parametrize("command", ["export", "import"])
def test_help_lists_the_formats_without_loading_their_code(command):
    script = (
        "import atexit, sys; from scribblecut.app.cli import main;"
        "atexit.register(lambda: print({'numba', 'scipy', 'pycocotools'} & set(sys.modules)));"
        f"main(['{command}', '--help'])"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "coco" in shown
    assert shown.endswith("set()\n")
