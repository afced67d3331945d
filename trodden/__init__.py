"""Trodden learns where people walk and forecasts where each is heading. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trodden.api.forecast import Forecast
    from trodden.api.model import Model
    from trodden.api.notes import TroddenWarning
    from trodden.api.tracking import track
    from trodden.runtime.errors import TroddenError

__all__ = ["Forecast", "Model", "TroddenError", "TroddenWarning", "track"]

# Each is imported at its first use, so that the client and the light commands load no numba.
_HOMES = {
    "Forecast": "api.forecast",
    "Model": "api.model",
    "TroddenError": "runtime.errors",
    "TroddenWarning": "api.notes",
    "track": "api.tracking",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'trodden' has no attribute {name!r}")
    return getattr(import_module(f"trodden.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
