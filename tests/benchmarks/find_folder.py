"""Time and memory of `apply --assist` as a folder grows, with the tests' stand-in for the model.

python -m tests.benchmarks.find_folder [IMAGES]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import pytest
from PIL import Image

from scribblecut.core import Document
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project
from scribblecut.core.project.runs import Apply
from tests.stand_in import BLUE, RED, discs, use_stand_in


def main(count=2000):
    with tempfile.TemporaryDirectory() as name:
        model, path = use_stand_in(pytest.MonkeyPatch(), Path(name)), Path(name) / "images"
        path.mkdir()
        for seed in reversed(range(count + 1)):
            pixels, labels = discs([RED] * 5 + [BLUE] * 3, seed=seed)
            Image.fromarray(pixels).save(path / f"{seed}.png")
        document = Document.open(path / "0.png")
        document.set_mask(labels * (labels <= 5))
        document.set_done(0, True)
        document.save()
        project, start = Project(Folder(path), undoable=False), time.process_time()
        project.solver.start(model)
        run, marks = Apply(project.folder, model=model), {count * n // 4 for n in range(1, 5)}

        def show(done, total):
            if done in marks:
                marks.remove(done)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"{done} images: {time.process_time() - start:.1f} s, peak {peak:.0f} MB")

        job = project.run(run)
        job.progressed.add(show)
        project.wait(job)
        print(run.summary)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
