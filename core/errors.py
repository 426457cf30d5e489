"""The exceptions that callers are expected to handle."""


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line, fit to show them."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
