"""Whether a model is on disk, and fetching one. Importing this loads no runtime."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import Cancelled, InputError, Stop

Assist = bool | str | os.PathLike[str]


class Release(NamedTuple):
    revision: str  # a commit of the publisher's repository
    size: int  # bytes


RELEASES = {
    f"facebook/sam2.1-hiera-{name}": Release(revision, size)
    for name, revision, size in (
        ("tiny", "de431c4043854a71d8101e17995dfe596bf101a5", 155_913_759),
        ("small", "ee5bba1d82bb8749febdf90f45e84b687142ba03", 184_310_978),
        ("base-plus", "b7320756a13354e7530a63935656d35b2f91a290", 323_482_001),
        ("large", "665f8e2ad61cf5f53d65644ff27c8ee525124610", 897_903_121),
    )
}
MODELS = tuple(RELEASES)
DEFAULT_MODEL = MODELS[0]
# Neither can hold code, as a pickled checkpoint can.
CONFIG, WEIGHTS = _FILES = "config.json", "model.safetensors"
_CHUNK = 2**18  # bytes between reports; the hub's 10 MB would delay a cancel on a slow line


def model_name(assist: Assist) -> str | None:
    """The name or folder of the model that an `assist` option asks for, if any."""
    return None if not assist else DEFAULT_MODEL if assist is True else os.fspath(assist)


def is_downloaded(model: str) -> bool:
    """Whether `model` is a folder, or a name in the Hugging Face cache. It uses no network."""
    return _on_disk(model) is not None


def download(
    model: str,
    progress: Callable[[int], None] = lambda done: None,
    cancelled: Stop = lambda: False,
) -> Path:
    """Fetch `model` into the Hugging Face cache, with `progress(bytes done)`, and give its folder.

    Raises `Cancelled` soon after `cancelled` returns true.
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
    """The folder that holds `model`, after a download if one is needed."""
    folder = _on_disk(model) or _fetch(model)
    for name in _FILES:
        if not (folder / name).is_file():
            raise InputError(f"{model}: this is not a SAM 2.1 model's folder, as it has no {name}")
    return folder


def _revision(model: str) -> str | None:
    return RELEASES[model].revision if model in RELEASES else None


def _on_disk(model: str) -> Path | None:
    if model and Path(model).is_dir():
        return Path(model)
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        found = [try_to_load_from_cache(model, name, revision=_revision(model)) for name in _FILES]
    except errors.HFValidationError:
        return None
    return Path(str(found[0])).parent if all(isinstance(path, str) for path in found) else None


def _fetch(model: str, bar: type | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        for name in _FILES:
            path = hf_hub_download(model, name, revision=_revision(model), tqdm_class=bar)
    except Cancelled:
        raise
    except Exception as error:  # its HTTP library's errors share no base with its own
        raise InputError(f"{model}: {_explained(error)}") from error
    return Path(path).parent


def _explained(error: BaseException) -> str:
    """The cause of a failed download, in one line for the user."""
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):  # which wraps what really happened
        error = error.__cause__ or error
    if isinstance(error, errors.GatedRepoError):
        return "the model is gated: accept its terms on its page, then run `hf auth login`"
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return "there is no such folder, and no public model of that name"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return "this is not a SAM 2.1 model for transformers"
    reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    if isinstance(error, errors.HfHubHTTPError):
        answer = error.response
        reason = f"{answer.url.host} answered {answer.status_code} {answer.reason_phrase}"
    elif type(error).__name__ in ("ConnectError", "ConnectTimeout"):
        reason = f"no connection could be made: {reason}"
    return f"could not download the model ({reason or type(error).__name__})"
