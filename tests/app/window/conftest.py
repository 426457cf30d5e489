import platformdirs
import pytest
from huggingface_hub import constants
from PIL import Image
from PySide6.QtWidgets import QApplication

from scribblecut.core.project.solver import SolveScheduler
from scribblecut.core.solve.segmenter import warm_up
from tests import scenes
from tests.app.window.driver import Driver


@pytest.fixture(scope="session")
def engine(qapp):
    """Loaded here, so that no window has to wait for it."""
    warm_up()
    SolveScheduler.loaded_in_process = True


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")


@pytest.fixture(autouse=True)
def no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture
def new_window(engine, qtbot, tmp_path):
    """Opens windows, and afterwards checks that none of their widgets is left."""
    before, drivers = set(QApplication.allWidgets()), []

    def new(**options):
        drivers.append(Driver(tmp_path / "settings.ini", **options))
        return drivers[-1]

    yield new
    for driver in drivers:
        if driver.window in QApplication.topLevelWidgets():
            driver.window._may_lose_work = lambda: True  # or a failed test waits for an answer
            driver.close()
    assert not set(QApplication.allWidgets()) - before


@pytest.fixture
def user(new_window):
    return new_window()


@pytest.fixture
def truth():
    """Discs of radius 30 at (60, 80) and (170, 80)."""
    return scenes.discs((160, 240), [(60, 80), (170, 80)], 30)[0]


@pytest.fixture
def photo(tmp_path, truth):
    path = tmp_path / "照片 é" / "discs.png"
    path.parent.mkdir()
    Image.fromarray(scenes.render(truth)).save(path)
    return path


@pytest.fixture
def drawn(user, photo):
    """A user who has marked the first disc."""
    user.open(photo)
    user.draw((45, 80), (75, 80))
    user.settle()
    return user
