"""Whether the extra and a model are there, and fetching a model. It never imports torch."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import Cancelled, InputError

MODELS = tuple(f"facebook/sam2.1-hiera-{size}" for size in ("tiny", "small", "base-plus", "large"))
DEFAULT_MODEL = MODELS[0]
INSTALL_HINT = (
    "Assist needs the optional 'assist' extra. In ScribbleCut's folder, run "
    '`uv run --extra assist scribblecut` or `pip install ".[assist]"`.'
)

# Neither can hold code, as a pickled checkpoint can.
_FILES = ("config.json", "model.safetensors")


def is_installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def is_downloaded(model: str) -> bool:
    """Whether `model` needs no download: it is a folder, or a name in the Hugging Face cache."""
    return _on_disk(model) is not None


def download_size(model: str) -> int:
    """The bytes that `download` would fetch."""
    if is_downloaded(model):
        return 0
    with _hub(model) as hub:
        files = [hub.hf_hub_download(model, name, dry_run=True) for name in _FILES]
    return sum(file.file_size for file in files if file.will_download)


def download(
    model: str,
    progress: Callable[[int, int], None] = lambda done, total: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """Fetch `model` into the Hugging Face cache, with `progress(bytes done, bytes in all)`.

    Raises `Cancelled` soon after `cancelled` returns true.
    """
    if not (total := download_size(model)):
        return
    with _hub(model) as hub:
        done = 0

        class Bar(hub.utils.tqdm):  # type: ignore[name-defined, misc]
            def __init__(self, **options: Any) -> None:
                super().__init__(**options | {"file": io.StringIO()})

            def update(self, count: int = 1) -> None:
                nonlocal done
                if cancelled():
                    raise Cancelled
                done += count
                progress(min(done, total), total)

        # The Xet transport reports from threads of its own, which an exception cannot stop.
        before, hub.constants.HF_HUB_DISABLE_XET = hub.constants.HF_HUB_DISABLE_XET, True
        try:
            for name in _FILES:
                hub.hf_hub_download(model, name, tqdm_class=Bar)
        finally:
            hub.constants.HF_HUB_DISABLE_XET = before


def model_folder(model: str) -> Path:
    """The folder that holds `model`, after a download if one is needed."""
    if not is_installed():
        raise InputError(INSTALL_HINT)
    if not (folder := _on_disk(model)):
        with _hub(model) as hub:
            folder = [Path(hub.hf_hub_download(model, name)).parent for name in _FILES][-1]
    for name in _FILES:
        if not (folder / name).is_file():
            raise InputError(f"{model}: this is not a SAM 2.1 model's folder, as it has no {name}")
    return folder


def _on_disk(model: str) -> Path | None:
    if model and Path(model).is_dir():
        return Path(model)
    try:
        with _hub(model) as hub:
            found = [hub.try_to_load_from_cache(model, name) for name in _FILES]
    except InputError:
        return None
    return Path(found[0]).parent if all(isinstance(path, str) for path in found) else None


@contextmanager
def _hub(model: str) -> Iterator[Any]:
    """The `huggingface_hub` module, with its failures as messages."""
    try:
        import huggingface_hub
        from huggingface_hub import errors
    except ImportError as error:
        raise InputError(INSTALL_HINT) from error
    try:
        yield huggingface_hub
    except Cancelled:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(f"{model}: there is no such folder, and no model of that name") from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(f"{model}: this is not a SAM 2.1 model for transformers") from error
    except Exception as error:  # its HTTP library's errors share no base with its own
        reason = getattr(error, "strerror", None) or "are you offline?"
        raise InputError(f"{model}: could not download the model ({reason})") from error
