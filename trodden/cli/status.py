"""Show a running service's health. The exit status is 0 only if nothing is wrong."""

import argparse
import json

from rich.console import Console
from rich.table import Table
from rich.text import Text

from trodden.cli.connecting import add_service_arguments, connect
from trodden.client import ServiceError
from trodden.client.connection import Body

COLOURS = {"ok": "green", "starting": "yellow", "degraded": "yellow", "down": "red"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_service_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the whole reply as JSON")


def run(arguments: argparse.Namespace) -> int:
    with connect(arguments) as client:
        try:
            status = client.status()
        except ServiceError as error:
            if not (error.reply or arguments.json):
                raise
            cause = {"code": error.code, "message": str(error)}
            status = error.reply or {"ok": False, "state": "down", "error": cause}
    if arguments.json:
        print(json.dumps(status, indent=2))
    else:
        _show(status, Console(markup=False, highlight=False))
    return 0 if status["state"] == "ok" else 1


def _show(status: Body, console: Console) -> None:
    console.print(Text.assemble("Trodden is ", _coloured(status["state"])))
    for problem in status["problems"]:
        console.print(f"  {problem['actor']}: {problem['message']}", soft_wrap=True)
    console.print()
    console.print(_actors(status["actors"]))
    if scanners := status["actors"]["lms"]["figures"].get("scanners"):
        console.print()
        console.print(_scanners(scanners, status["problems"]))
    if status["own_frame"]:
        console.print(
            f"\n{status['scans']:,} scans since the start. "
            "Tracks are in the tracker's own frame, and nothing is stored."
        )
    elif learner := status["actors"]["learner"]["figures"]:
        place = repr(status["frame"]) + (f", floor {status['floor']}," if status["floor"] else "")
        console.print(
            f"\n{status['scans']:,} scans since the start. The model of {place} has "
            f"{learner['states']:,} states, {learner['transitions']:,} transitions "
            f"and {learner['samples']:,} samples."
        )
        show_record(learner["forecasts"], console)


def show_record(record: Body, console: Console) -> None:
    """How the model's forecasts have fared where it was learnt."""
    table = _table("forecast", "scored", "mean error", "of constant velocity's", "within r90")
    for row in record["horizons"]:
        if row["cases"]:
            table.add_row(
                f"{row['horizon']:g} s",
                f"{row['cases']:,.0f}",
                f"{row['error']:.2f} m",
                f"{row['error_ratio']:.2f}",
                f"{row['within_r90']:.0%}",
            )
    console.print()
    console.print(table if table.rows else "No forecast has been scored here yet.")


def _actors(actors: Body) -> Table:
    table = _table("part", "state", "sent per second", "dropped", "restarts")
    for name, actor in actors.items():
        table.add_row(
            name,
            _coloured(actor["state"]),
            ", ".join(f"{rate:g} {topic}" for topic, rate in actor["rates"].items()),
            ", ".join(f"{count} {topic}" for topic, count in actor["dropped"].items()) or "0",
            str(actor["restarts"]),
        )
    return table


def _scanners(scanners: Body, problems: list[Body]) -> Table:
    table = _table("scanner", "state", "scans", "refused")
    at_fault = {problem.get("scanner") for problem in problems}
    for name, figures in scanners.items():
        state = _coloured("degraded" if name in at_fault else "ok")
        table.add_row(name, state, f"{figures['scans']:,}", f"{figures['refused']:,}")
    return table


def _table(*headings: str) -> Table:
    return Table(*headings, box=None, pad_edge=False)


def _coloured(state: str) -> Text:
    return Text(state, COLOURS[state])
