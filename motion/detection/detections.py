"""The places where a person might be: each segment, and each two that could be a pair of legs.

Detections overlap. Association decides which of them are real.
"""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.segments import BODY_WIDTH, LEG_WIDTH, SLIVER, Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Record, layout

WIDEST_PERSON = 0.95  # m, in full stride
PAIR_REACH = 4  # how many segments on, in the scan, the other leg may be
LEG_SIGMA, BODY_SIGMA = 0.17, 0.07  # m; the error in a person's place, from so much of them
HOPELESS = -7.0  # a segment with a lower score is surely no part of anyone


class Detection(Record):  # type: ignore[misc]
    """One segment or two, taken for a person. Most fields are the means of theirs."""


DETECTION = layout(
    Detection,
    [
        ("centre", "<c16"),
        ("variance", "<f8"),
        ("stride", "<c16"),  # from one segment to the other
        ("width", "<f8"),
        ("size", "<f8"),
        ("foreground", "<f8"),
        ("open", "<f8"),
        ("shape", "<f8"),
        ("score", "<f8"),
        ("least_score", "<f8"),
        ("segments", "<i8", (2,)),  # the same one twice, if alone
    ],
    align=True,
)


def pair(segments: NDArray[Segment]) -> NDArray[Detection]:
    detections = np.empty(len(segments) * (PAIR_REACH + 1), DETECTION)
    return detections[: _pair(segments, detections)]


@kernel
def is_pair(detection: Detection) -> bool:
    return bool(detection["segments"][0] != detection["segments"][1])


@kernel
def _pair(segments: NDArray[Segment], detections: NDArray[Detection]) -> int:
    count = 0
    for i in range(len(segments)):
        for ahead in range(min(PAIR_REACH + 1, len(segments))):
            j = (i + ahead) % len(segments)  # a full circle has a seam
            a, b, detection = segments[i], segments[j], detections[count]
            width = norm(a["centre"] - b["centre"]) + (a["width"] + b["width"]) / 2
            least_score = min(a["score"], b["score"])
            is_sliver = ahead and min(a["size"], b["size"]) < SLIVER
            if width > WIDEST_PERSON or is_sliver or least_score < HOPELESS:
                continue
            whole = min(max((width - LEG_WIDTH) / (BODY_WIDTH - LEG_WIDTH), 0.0), 1.0)
            share = a["size"] / (a["size"] + b["size"])
            detection["centre"] = (a["centre"] + b["centre"]) * 0.5
            detection["variance"] = (LEG_SIGMA + whole * (BODY_SIGMA - LEG_SIGMA)) ** 2
            detection["stride"], detection["width"] = a["centre"] - b["centre"], width
            detection["size"] = min(a["size"] + b["size"] * (ahead > 0), 1.4)
            detection["foreground"] = share * a["foreground"] + (1 - share) * b["foreground"]
            detection["open"] = share * a["open"] + (1 - share) * b["open"]
            detection["shape"] = share * a["shape"] + (1 - share) * b["shape"]
            detection["score"] = share * a["score"] + (1 - share) * b["score"]
            detection["least_score"] = least_score
            detection["segments"][0], detection["segments"][1] = i, j
            count += 1
    return count
