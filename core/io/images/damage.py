"""The one wording for a file that cannot be decoded in full."""

from ...errors import InputError


def damaged(cause: str) -> InputError:
    return InputError(f"the file is damaged or cut short ({cause})")
