"""How well `match` tells real walks from the same walks turned by 90° about their middle.

Learns from the first 70% of the people in a track file and matches the rest:
`python -m benchmarks.unusual TRACKS`.
"""

import sys
from pathlib import Path

import numpy as np

from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers.track_files.track_file import TrackFile
from trodden.motion.patterns.model import Hmm
from trodden.motion.records import DEFAULT_MAX_SAMPLES
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Clusters, Positions
from trodden.runtime.supervision.handler import run_inline

LEARNT_SHARE = 0.7
WALKING = 0.3  # m/s from end to end; someone standing looks the same when turned
SPANS = (3.2, 10.0, np.inf)  # s taken from the middle of each walk


def main(path: Path) -> None:
    rows = TrackFile(path).positions()
    ids, first = np.unique(rows["id"], return_index=True)
    learnt, held_out = np.split(ids[np.argsort(first)], [int(LEARNT_SHARE * len(ids))])
    hmm, past = Hmm({}, DEFAULT_MAX_SAMPLES), Positions(rows[np.isin(rows["id"], learnt)])
    for message in run_inline([Tracker(TrackerConfig()), Sampler()], [past]):
        if isinstance(message, Clusters):
            hmm.learn(message.rows, message.ended, 0.0)
    tracks = [rows[rows["id"] == person] for person in held_out]
    print("span s  walks    AUC  on known ground")
    for span in SPANS:
        walks = [walk for track in tracks if (walk := _middle(track, span)) is not None]
        real = np.array([hmm.match(walk).score for walk in walks])
        turned = [hmm.match(_turned(walk)) for walk in walks]
        scores, known = np.array([(match.score, match.known) for match in turned]).T
        anywhere, on_known = _auc(real, scores), _auc(real, scores[known > 0])
        print(f"{span:6g} {len(walks):6} {anywhere:6.3f} {on_known:16.3f}")


def _middle(track, span):
    track = track[abs(track["t"] - np.median(track["t"])) <= span / 2]
    walk = np.column_stack([track["t"], track["x"], track["y"]])
    dt, dx, dy = walk[-1] - walk[0]
    return walk if np.hypot(dx, dy) > WALKING * dt else None


def _turned(walk):
    centre = walk[len(walk) // 2] * (0, 1, 1)
    return centre + (walk - centre) @ [[1, 0, 0], [0, 0, 1], [0, -1, 0]]


def _auc(usual, unusual):
    return (np.sign(usual[:, None] - unusual).mean() + 1) / 2


if __name__ == "__main__":
    main(Path(sys.argv[1]))
