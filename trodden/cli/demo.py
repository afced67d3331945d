"""Run the whole system on an emulated scanner, ask it for a forecast, and draw what it learnt.

It needs no hardware, and touches no real service or model.
"""

import argparse
import asyncio
from contextlib import ExitStack
from pathlib import Path

from trodden.cli.output import check_output
from trodden.cli.progress import progress_bar, tell
from trodden.cli.serving import add_port, announce, until_signalled
from trodden.demo.office import office
from trodden.demo.show import SPEED, Outcome, Show
from trodden.runtime.config import LogConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.logs import configure_logs

PRINT_EVERY = 5  # steps of the forecast


def add_arguments(parser: argparse.ArgumentParser) -> None:
    showing = parser.add_mutually_exclusive_group()
    showing.add_argument(
        "--view", action="store_true", help="play it in a browser until Ctrl-C, and draw nothing"
    )
    showing.add_argument(
        "--out",
        type=Path,
        default=Path("demo.png"),
        metavar="PNG",
        help="the picture to write (default: %(default)s)",
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="keep the model, to try other commands on"
    )
    add_port(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.model and arguments.model.exists():
        raise TroddenError(f"{arguments.model} exists already; give the demo a new file")
    configure_logs(LogConfig(level="error"))
    return _view(arguments) if arguments.view else _draw(arguments)


def _view(arguments: argparse.Namespace) -> int:
    from trodden.demo.viewing import play_in_viewer  # each way of showing needs its own extra
    from trodden.view.privacy import listen

    with listen(arguments.port) as listener:
        until_signalled(play_in_viewer(listener, announce, arguments.model))


def _draw(arguments: argparse.Namespace) -> int:
    from trodden.demo.picture import draw

    check_output(arguments.out, [])
    scene = office()
    show = Show(scene)
    tell("Starting the service.")
    with ExitStack() as bar:

        def begin() -> None:
            tell(f"{len(scene.walkers)} people leave an office, at {SPEED:g} times real time.")
            bar.enter_context(progress_bar("watching", show.played))

        outcome = asyncio.run(show.run(begin, arguments.model))
    _print(outcome)
    draw(scene, outcome, arguments.out)
    print(f"\nWrote {arguments.out}")
    return 0


def _print(outcome: Outcome) -> None:
    status, (now, x, y) = outcome.status, outcome.history[-1]
    print(
        f"Learnt {status['states']:,} states and {status['transitions']:,} transitions "
        f"from {status['scans']:,} scans.\n\n"
        f"Forecast for someone who has reached ({x:.1f}, {y:.1f}):\n"
        "    in       x       y     r90"
    )
    for step in outcome.forecast["path"][PRINT_EVERY - 1 :: PRINT_EVERY]:
        print(
            f"{step['t'] - now:4.0f} s {step['x']:5.1f} m {step['y']:5.1f} m {step['r90']:5.1f} m"
        )
    for route in outcome.forecast["routes"]:
        end = route["path"][-1]
        print(f"{route['probability']:6.0%} take a route to ({end['x']:.1f}, {end['y']:.1f})")
