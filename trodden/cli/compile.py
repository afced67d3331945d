"""Compile the numba kernels now, so that the first start is as quick as the later ones.

They are kept beside the code, or in NUMBA_CACHE_DIR if that is set, and suit only this CPU.
"""

import argparse

from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers import cloud_reader
from trodden.motion.warm_up import warm_up_model
from trodden.runtime.config import TrackerConfig


def add_arguments(_: argparse.ArgumentParser) -> None:
    pass


def run(_: argparse.Namespace) -> int:
    Tracker(TrackerConfig()).warm_up()
    cloud_reader.warm_up()
    Sampler().warm_up()
    warm_up_model()
    return 0
