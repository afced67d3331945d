"""What the commands print as warnings, the API gives to the `warnings` module."""

import warnings
from collections.abc import Iterable


class TroddenWarning(UserWarning):
    """The work was done, but something about it should be known."""


def warn_caller(subject: object, notes: Iterable[str]) -> None:
    """Call it from a public function, so that the warning names the user's own line."""
    for note in notes:
        warnings.warn(f"{subject}: {note}", TroddenWarning, stacklevel=3)
