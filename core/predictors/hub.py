"""Finding an assist model on disk, and downloading one from the Hugging Face hub.

A `model` is a name on the hub or the path of a folder. Importing this loads no runtime.
"""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import Cancelled, InputError, Stop, never
from .models import family_of, releases

_CHUNK = 2**18  # bytes between reports; the hub's 10 MB would delay a cancel on a slow line


def is_downloaded(model: str) -> bool:
    """Tell whether `model` is a folder or is in the Hugging Face cache, without the network."""
    return _on_disk(model) is not None


def download(
    model: str,
    progress: Callable[[int], None] = lambda done: None,
    cancelled: Stop = never,
) -> Path:
    """Fetch `model` into the Hugging Face cache, and return its folder.

    It calls `progress` with the bytes done so far, and raises `Cancelled` soon after `cancelled`
    returns true.
    """
    from huggingface_hub import constants
    from tqdm import tqdm

    done = 0

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO()})

        def update(self, count: int = 1) -> None:
            nonlocal done
            if cancelled():
                raise Cancelled
            done += count
            progress(done)

    # The Xet transport reports from threads of its own, which an exception cannot stop.
    before = constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE
    constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = True, _CHUNK
    try:
        return _fetch(model, Bar)
    finally:
        constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = before


def model_folder(model: str) -> Path:
    """Return the folder that holds the files of `model`, after a download if one is needed."""
    folder, family = _on_disk(model) or _fetch(model), family_of(model)
    for name in family.files:
        if not (folder / name).is_file():
            raise InputError(
                f"{model}: this is not a {family.title} model's folder, as it has no {name}"
            )
    return folder


def _revision(model: str) -> str | None:
    release = releases().get(model)
    return release.revision if release else None


def _on_disk(model: str) -> Path | None:
    if model and Path(model).is_dir():
        return Path(model)
    from huggingface_hub import errors, try_to_load_from_cache

    files, revision = family_of(model).files, _revision(model)
    try:
        found = [try_to_load_from_cache(model, name, revision=revision) for name in files]
    except errors.HFValidationError:
        return None
    return Path(str(found[0])).parent if all(isinstance(path, str) for path in found) else None


def _fetch(model: str, bar: type | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        for name in family_of(model).files:
            path = hf_hub_download(model, name, revision=_revision(model), tqdm_class=bar)
    except Cancelled:
        raise
    except Exception as error:  # its HTTP library's errors share no base with its own
        raise InputError(f"{model}: {_explained(error, model)}") from error
    return Path(path).parent


def _explained(error: BaseException, model: str) -> str:
    """Return the cause of a failed download of `model`, in one line for the user."""
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):  # which wraps what really happened
        error = error.__cause__ or error
    if isinstance(error, errors.GatedRepoError):
        return "the model is gated: accept its terms on its page, then run `hf auth login`"
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return "there is no such folder, and no public model of that name"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"this is not a {family_of(model).title} model in the format that assist reads"
    reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    if isinstance(error, errors.HfHubHTTPError):
        answer = error.response
        reason = f"{answer.url.host} answered {answer.status_code} {answer.reason_phrase}"
    elif type(error).__name__ in ("ConnectError", "ConnectTimeout"):
        reason = f"no connection could be made: {reason}"
    return f"could not download the model ({reason or type(error).__name__})"
