"""Add ROS bags, CARMEN logs or track files (CSV with t,id,x,y) to a model, or start one.

The model is saved once, at the end: a run that fails or is interrupted changes nothing.
"""

import argparse
from pathlib import Path

from trodden.api.learning import Learning, contents_of, open_sources
from trodden.api.options import settings_from
from trodden.cli.bag_options import add_bag_options, bag_options
from trodden.cli.progress import progress_bar, tell, warn
from trodden.cli.table_options import add_table_options, table_options
from trodden.runtime.config import ModelConfig
from trodden.runtime.storage.floors import path_of_floor
from trodden.runtime.storage.models import open_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="all must be in one map"
    )
    parser.add_argument(
        "--model", type=Path, required=True, metavar="FILE", help="the model to add to, or create"
    )
    parser.add_argument(
        "--floor", metavar="NAME", help="the floor that they are of: site.db keeps 2 in site.2.db"
    )
    add_input_options(parser)


def add_input_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--frame", metavar="NAME", help="take every input to be in the map of this name"
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="take the [model] and [tracker] settings from this file",
    )
    add_bag_options(parser)
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> int:
    config = settings_from(arguments.config)
    settings = config.model if config else ModelConfig()
    path, frame = path_of_floor(arguments.model, arguments.floor), arguments.frame
    with open_model(path, frame, settings.max_samples, settings.time_zone) as opened:
        tables = table_options(arguments, opened.model.traffic.zone)
        sources = open_sources(arguments.inputs, bag_options(arguments), tables)
        learning = Learning(opened.model, opened.is_new, config, frame)
        for outcome in learning.run(sources, progress_bar):
            warn(outcome.name, outcome.notes)
            tell(outcome.summary)
        opened.save()
    for note in opened.notes:
        tell(note)
    tell(f"{path} now holds {contents_of(opened.model)}")
    return 0
