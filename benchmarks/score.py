"""Scores the product from outside. `python -m benchmarks.score SCORER --help` gives each method.

docs/data.md says where the recordings can be had.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.scorers import (
    clouds,
    driving,
    fusion,
    prediction,
    rates,
    real,
    robots,
    sensors,
    tracking,
)
from benchmarks.scorers.product import Product, RefusalError

SCORERS = {
    scorer.__name__.rpartition(".")[2]: scorer
    for scorer in (prediction, real, driving, tracking, robots, rates, sensors, clouds, fusion)
}
DATA = Path("../shared/data")
TRODDEN = Path(sys.executable).with_name("trodden")


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    scorers = parser.add_subparsers(dest="scorer", required=True)
    for name, scorer in SCORERS.items():
        own = scorers.add_parser(
            name,
            help=scorer.__doc__.splitlines()[0],
            description=scorer.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        scorer.add_options(own)
        own.add_argument("--data", type=Path, default=DATA, help="the recordings' folder")
        own.add_argument("--command", default=str(TRODDEN), help="how to start the product")
        own.add_argument("--seed", type=int, default=0, help="of whatever is simulated")
        own.add_argument("--keep", type=Path, help="a new folder to keep the files in")
        own.add_argument("--json", action="store_true", help="one object a line")
    return parser.parse_args(words)


def rows_of(args: argparse.Namespace) -> Iterator[dict]:
    """Each has a `name`, and figures."""
    scorer, rows = SCORERS[args.scorer], []
    for name in args.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (args.keep or Path(scratch)) / name
            folder.mkdir(parents=True)
            for row in scorer.score(name, Product(args.command), folder, args):
                rows.append(row)
                yield row
    if hasattr(scorer, "summary") and len(args.names) > 1:
        yield scorer.summary(rows)


def shown(rows: Iterable[dict]) -> Iterator[dict]:
    """Print the rows as a table, as they pass."""
    figures: list[str] = []
    for row in rows:
        if not figures:
            figures = [name for name in row if name != "name"]
            print(" " * 24, *(name.rjust(8) for name in figures))
        cells = (_cell(row.get(name)).rjust(max(len(name), 8)) for name in figures)
        print(row["name"].ljust(24), *cells, flush=True)
        yield row


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def main() -> None:
    args = parse(None)
    try:
        for row in rows_of(args) if args.json else shown(rows_of(args)):
            if args.json:
                print(json.dumps(row), flush=True)
    except (FileNotFoundError, FileExistsError, RefusalError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
