import subprocess
import sys

import numpy as np
import pytest

from scribblecut.core import InputError, Segmenter
from scribblecut.core.predictors.sam import availability


@pytest.fixture
def without_extra(monkeypatch):
    for name in ("torch", "transformers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.usefixtures("without_extra")
def test_without_the_extra_every_way_in_says_how_to_install_it():
    assert not availability.is_installed()
    assert not availability.is_downloaded(availability.DEFAULT_MODEL)
    with pytest.raises(InputError, match=r"pip install .*\[assist\]"):
        Segmenter(np.zeros((9, 9)), assist=True)
    with pytest.raises(InputError, match=r"pip install .*\[assist\]"):
        availability.download(availability.DEFAULT_MODEL)


def test_a_folder_needs_no_download(tmp_path):
    assert availability.is_downloaded(str(tmp_path))
    assert availability.download_size(str(tmp_path)) == 0


def test_checking_for_the_extra_loads_none_of_it():
    script = (
        "import sys; from scribblecut.core.predictors.sam import availability, sam;"
        "availability.is_installed(); sam.SamPredictor();"
        "print(*{'torch', 'transformers', 'huggingface_hub'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
