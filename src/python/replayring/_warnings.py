"""Warnings that point at the caller's line."""

import inspect
import warnings


def warn(message: str) -> None:
    """Gives a `RuntimeWarning` at the innermost line that is not in this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
