"""Score forecasts on your own recordings or track files, beside constant velocity.

A fresh model learns from the earlier people, and forecasts the later ones. Nothing is stored.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from trodden.api import evaluation
from trodden.api.evaluation import Case, Score
from trodden.api.learning import Learning, open_sources
from trodden.api.options import settings_from
from trodden.api.replay import Replay
from trodden.api.tables import open_tracks
from trodden.api.tracking import TRACK_ROW, rows_of
from trodden.cli.bag_options import bag_options
from trodden.cli.learn import add_input_options
from trodden.cli.output import check_output
from trodden.cli.progress import counted, progress_bar, tell, warn
from trodden.cli.table_options import table_options
from trodden.drivers.ros_map import RosMap, read_map
from trodden.drivers.site_map import give_map
from trodden.drivers.track_files.columns import TableOptions
from trodden.drivers.track_files.track_file import TrackSet
from trodden.motion.model import SiteModel
from trodden.motion.records import Floats
from trodden.runtime.config import Config, ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Tracks

MOST_CASES = 3_000
TRUSTED_CASES = 50
CURVE_POINTS = 6
CURVE_STEP = 2.5  # times as many people, from each point to the next


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="all must be in one map"
    )
    parser.add_argument("--json", action="store_true", help="print the scores for a program")
    parser.add_argument(
        "--plot", type=Path, metavar="PNG", help="draw how they improve with the people seen"
    )
    parser.add_argument(
        "--split",
        type=share,
        default=evaluation.LEARNT_SHARE,
        metavar="SHARE",
        help=f"of the people, to learn from (default: {evaluation.LEARNT_SHARE})",
    )
    parser.add_argument("--map", type=Path, metavar="YAML", help="keep to this ROS map's walls")
    add_input_options(parser)


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ValueError(text)
    return float(text)


@dataclass
class _Trial:
    cases: list[Case]
    max_samples: int | None
    site: tuple[Path, RosMap] | None
    scored: int = 0

    def scores(self, people: Sequence[Floats]) -> list[Score]:
        self.scored = 0
        name = f"after {counted(len(people), 'person', 'people')}"
        with progress_bar(name, lambda: self.scored / len(self.cases)):
            model = evaluation.model_of(people, self.max_samples)
            if self.site:
                give_map(model, *self.site)
            return evaluation.scores_of(model, self.cases, self._count)

    def _count(self) -> None:
        self.scored += 1


def run(arguments: argparse.Namespace) -> int:
    config = settings_from(arguments.config)
    settings = config.model if config else ModelConfig()
    site = arguments.map or settings.map
    ground, image = read_map(Path(site)) if site else (None, None)
    if arguments.plot:
        from trodden.plot.learning_curve import save_learning_curve  # an extra

        check_output(arguments.plot, [*arguments.inputs, arguments.config, arguments.map, image])
    earlier, later = evaluation.split(_people(arguments, config), arguments.split)
    cases = evaluation.cases_of(later, MOST_CASES)
    trial = _Trial(cases, settings.max_samples, (Path(site), ground) if site and ground else None)
    scores = trial.scores(earlier) if earlier and cases else []
    if not scores:
        raise TroddenError(
            f"{counted(len(earlier) + len(later), 'person', 'people')} gave too little to score: "
            f"it takes {evaluation.FEWEST_CASES} moments at which one of the later people had "
            "been seen for 3 s, and was for 1.2 s more; give a longer recording, or several"
        )
    curve = {len(earlier): scores}
    if arguments.plot:
        counts = {int(len(earlier) / CURVE_STEP**power) for power in range(1, CURVE_POINTS)}
        curve = {count: trial.scores(earlier[:count]) for count in sorted(counts - {0})} | curve
        save_learning_curve({n: _plain(each) for n, each in curve.items()}, arguments.plot)
        tell(f"wrote {arguments.plot}")
    if arguments.json:
        points = [{"learnt": count, "rows": _plain(each)} for count, each in curve.items()]
        more = {"curve": points} if arguments.plot else {}
        print(json.dumps({"scored": len(later), **points[-1], **more}, indent=2))
    else:
        _print(scores, len(earlier), len(later))
    return 0


def _people(arguments: argparse.Namespace, config: Config | None) -> list[Floats]:
    model = SiteModel(time_zone=config.model.time_zone if config else None)
    tables = table_options(arguments, model.traffic.zone)
    sources = open_sources(arguments.inputs, bag_options(arguments), tables)
    replays, people = [Replay(source, config) for source in sources], []
    for replay in replays:
        if isinstance(tracks := replay.source, TrackSet):
            people += tracks.people()
        else:
            people += _tracked(replay).people()
        warn(replay.name, replay.notes())
    Learning(model, True, config, arguments.frame).settle_frame(replays)
    return people


def _tracked(replay: Replay) -> TrackSet:
    with progress_bar(Path(replay.name).name, lambda: replay.source.progress):
        scans = [rows_of(said) for said in replay.messages() if isinstance(said, Tracks)]
    rows = np.concatenate([np.empty(0, TRACK_ROW), *scans])
    return open_tracks(rows, TableOptions(t_scale=1.0, xy_scale=1.0), replay.name)


def _plain(scores: list[Score]) -> list[dict[str, float]]:
    return [score._asdict() for score in scores]


def _print(scores: list[Score], learnt: int, scored: int) -> None:
    headings = "cases", "error", "constant\nvelocity", "ratio", "within\nr90", "within\nregion"
    table = Table("horizon", box=None, pad_edge=False)
    for heading in (*headings, "region's\narea", "area\nratio"):
        table.add_column(heading, justify="right")
    for score in scores:
        table.add_row(
            f"{score.horizon:g} s" if score.walking else "standing",
            f"{score.cases:,}" + "*" * (score.cases < TRUSTED_CASES),
            f"{score.error:.2f} m",
            f"{score.baseline_error:.2f} m",
            f"{score.error_ratio:.2f}",
            f"{score.within_r90:.0%}",
            f"{score.within_region:.0%}",
            f"{score.area:.1f} m²",
            f"{score.area_ratio:.2f}",
        )
    print(
        f"Learnt from the first {counted(learnt, 'person', 'people')}; scored on {scored:,} more.\n"
    )
    Console().print(table)
    print("\nA ratio below 1 beats constant velocity. r90 and the region should each hold 90%.")
    if not scores[-1].walking:
        print(f"Those who stand are scored apart, at {scores[-1].horizon:g} s.")
    if any(score.cases < TRUSTED_CASES for score in scores):
        print("* Too few cases to rely on.")
