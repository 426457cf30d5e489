"""The exceptions that callers are expected to handle."""

from collections.abc import Callable, Mapping

# Long work polls one of these, and raises `Cancelled` soon after it returns true.
Stop = Callable[[], bool]
# Long work calls one of these with the number of steps done, and the number in all.
Progress = Callable[[int, int], None]


def never() -> bool:
    """Return False: the `Stop` for work that nobody will cancel."""
    return False


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line, fit to show them."""


class Ambiguous(InputError):
    """The user's files can be read in several ways, and only the user can say which is right.

    The message names the cause. `option` is the name under which the answer is expected, and
    `choices` gives each possible answer with a few words that describe it.
    """

    def __init__(self, message: str, option: str, choices: Mapping[str, str]) -> None:
        super().__init__(message)
        self.option, self.choices = option, choices


class Cancelled(Exception):
    """The caller asked for the work to stop."""
