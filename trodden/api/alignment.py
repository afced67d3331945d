"""Finds where a model lies on a ROS map, from the walls of both."""

from trodden.drivers.ros_map import RosMap
from trodden.drivers.site_map import fingerprint_of
from trodden.motion.map.fingerprint import FEWEST, Move
from trodden.motion.map.registration import Fit, best_fits
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError

BY_HAND = "or give the move yourself with `trodden model move`"


def fit_to_map(model: SiteModel, ground: RosMap) -> Fit:
    """Raises unless there is one clear fit."""
    walls = model.traffic.wall_grid.fingerprint()
    if len(walls.walls) < FEWEST:
        raise TroddenError(f"the model holds too few walls; let it learn from scans, {BY_HAND}")
    fits = best_fits(walls, fingerprint_of(ground))
    if not fits or not fits[0].is_clear:
        share = fits[0].share if fits else 0
        raise TroddenError(
            f"there is no clear fit: the best puts {share:.0%} of the model's walls on the map's, "
            "and too many on its open floor or beyond; "
            f"check that the map is of this place, {BY_HAND}"
        )
    if len(fits) > 1:
        rivals = " and ".join(f"`{as_options(fit.move)}`" for fit in fits[:2])
        raise TroddenError(
            f"there is more than one fit, such as {rivals}; let the model see more of the place, "
            f"{BY_HAND}"
        )
    return fits[0]


def as_options(move: Move) -> str:
    return f"--turn {move.turn:.4f} --shift {move.shift.real:.3f} {move.shift.imag:.3f}"
