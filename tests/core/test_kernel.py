import gc
import json
import os
import subprocess
import sys

import pytest
from numba import TypingError

from scribblecut.core.kernel import kernel

ORDINARY_USE = """
import gc, json, logging
from numba.core.dispatcher import Dispatcher
from scribblecut.core import egbis, segment
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.track.propagation import propagate
from scribblecut.core.solve.segmenter import warm_up
from tests import scenes

logging.basicConfig(level=logging.INFO)
warm_up()
truth, strokes = scenes.discs((600, 700), [(200, 300), (330, 300)], 70)
pixels = scenes.render(truth)
for options in ({}, {"prior": truth[::-1]}, {"everywhere": True}, {"method": "kernel-cut"}):
    segment(pixels, strokes, **options)
egbis(pixels)
for slices in (False, True):
    key = {1: Runs.from_dense(truth > 0)}
    list(propagate(lambda _: Picture.of(pixels), 2, key, None, slices=slices))
kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
ours = [each for each in kernels if each.__module__.startswith("scribblecut") and each.signatures]
print(json.dumps({each.__name__: len(each.signatures) for each in ours}))
"""


def test_a_kernel_runs_where_numba_has_nowhere_to_cache_it():
    names = {}
    exec("def double(x): return 2 * x", names)  # with no source file, no cache can be found for it
    compiled = kernel(names["double"])
    assert compiled(21) == 42
    assert compiled.signatures


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was_even_if_it_fails(collecting, request):
    request.addfinalizer(gc.enable)
    (gc.enable if collecting else gc.disable)()
    names = {}
    exec("def first(x): return x[0]", names)
    assert kernel(names["first"])((7, 8)) == 7
    with pytest.raises(TypingError):
        kernel(names["first"])(7)
    assert gc.isenabled() == collecting


def test_kernels_are_compiled_once_and_say_so_once(tmp_path, pytestconfig):
    """A second signature costs the first start as much as a second kernel."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ORDINARY_USE]
    first, second = (
        subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, capture_output=True)
        for _ in range(2)
    )
    assert first.returncode == 0, first.stderr
    signatures = json.loads(first.stdout)
    assert {"_merge", "_sweep", "_vote", "_search"} < signatures.keys()
    assert {name for name, count in signatures.items() if count != 1} == set()
    assert (first.stderr.count(b"compiling"), second.stderr.count(b"compiling")) == (1, 0)
