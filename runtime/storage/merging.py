"""Which models may be merged."""

from pathlib import Path

from trodden.motion.model import SiteModel
from trodden.motion.traffic.hours import ZoneChangeError
from trodden.runtime.errors import TroddenError


def require_same_place(
    model: SiteModel, other: SiteModel, source: Path, override: str = ""
) -> None:
    """`override` is how the user could insist."""
    if other.frame != model.frame:
        raise TroddenError(
            f"{source} was learnt in the frame {other.frame!r}, not {model.frame!r}; if it is of "
            f"this place, convert it with `trodden model align` or `trodden model move`{override}"
        )
    with model.lock:
        known = model.traffic.wall_grid.fingerprint()
    if known.agreement(other.traffic.wall_grid.fingerprint()).contradicts:
        raise TroddenError(
            f"the walls in {source} are not where this model has them, so it is of another place "
            f"or map; leave it out, or convert it with `trodden model align`{override}"
        )


def require_same_hours(model: SiteModel, other: SiteModel, source: Path) -> None:
    try:
        other.traffic.hours_behind(model.traffic.zone)
    except ZoneChangeError as error:
        raise TroddenError(f"{source}: {error}; give every robot one model.time_zone") from None
