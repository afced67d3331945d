"""Takes one input into a model: whole, once, and only if it is of the same place."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.actors.learner import Learner, field_of_view
from trodden.motion.map.fingerprint import FEWEST, Fingerprint
from trodden.motion.map.walls import Walls
from trodden.motion.model import Model
from trodden.motion.points import as_points
from trodden.motion.records import Flags, Position
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Message, Positions, View
from trodden.runtime.storage.input_digest import InputDigest
from trodden.runtime.supervision.handler import run_inline

# A scanner's own frame is another's only if it stood in the same spot, and so saw the same walls.
WallCheck: TypeAlias = Literal["none", "same_map", "same_spot"]


def learn_input(
    model: Model, messages: Iterable[Message], name: str, check: WallCheck = "same_map"
) -> bool:
    """Learn all that one input, its tracker and its sampler say, or nothing if that fails.

    Returns False, with the model as it was, if the input is one that it has had.
    """
    outcome, digest = model.tables(), InputDigest()
    known, seen = model.traffic.wall_grid.fingerprint(), Walls({})
    is_checked = check != "none" and len(known.walls) >= FEWEST
    try:
        for message in run_inline([Learner(model)], messages):
            digest.add(message)
            if is_checked and isinstance(message, View):
                seen.observe(field_of_view(message), as_points(message.walls))
        if is_new := digest.uid not in model.origins:
            if is_checked and _is_elsewhere(seen.fingerprint(), known, check):
                raise TroddenError(
                    f"the walls in {name} are not where the model has them, so it is of another "
                    "place, or its frame has another origin; use another model, or pass "
                    f"`--frame {model.frame}` if they do share their coordinates"
                )
            model.end_tracks()
            model.origins.identify(digest.uid, name)
            outcome = model.tables()
    finally:
        model.replace(outcome)  # so that it answers just as it will when saved and loaded
    return is_new


def learnt_before(model: Model, rows: NDArray[Position]) -> Flags:
    """Which of some rows, in time order, make up earlier inputs, as in a file that has grown."""
    times, found = np.ascontiguousarray(rows["t"]), np.zeros(len(rows), bool)
    for origin, (start, end) in model.traffic.spans.items():
        part = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        if start in times[part][:1]:
            digest = InputDigest()
            digest.add(Positions(rows[part]))
            found[part] |= digest.uid == model.origins.by_number[origin].uid
    return found


def _is_elsewhere(seen: Fingerprint, known: Fingerprint, check: WallCheck) -> bool:
    agreement, fewest = known.agreement(seen), min(len(seen.walls), len(known.walls))
    is_unlike = fewest >= FEWEST and agreement.shared < fewest / 2
    return agreement.contradicts or (check == "same_spot" and is_unlike)
