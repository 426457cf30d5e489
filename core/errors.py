"""The exceptions that callers are expected to handle."""

from collections.abc import Callable

# Long work polls one of these, and raises `Cancelled` soon after it returns true.
Stop = Callable[[], bool]


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line, fit to show them."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
