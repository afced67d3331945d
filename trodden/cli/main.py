"""Chooses a command and turns its errors into one line.

Only the chosen command's module is imported, so that the light ones never load numba.
Each module has `add_arguments(parser)` and `run(arguments)`, which returns the exit status.
"""

import argparse
import atexit
import gc
import importlib
import os
import sys
from importlib.metadata import version

from trodden.runtime.errors import TroddenError

COMMANDS = {
    "demo": "run the whole system on an emulated scanner, and draw what it learnt",
    "run": "run the service, or one part of it",
    "status": "show a running service's health",
    "echo": "print what a running service publishes",
    "doctor": "check configuration, port, scanner, poses and model",
    "record": "save a running service's scans and poses as MCAP",
    "emulate": "be an LMS 291 on a pseudo-terminal",
    "learn": "add recordings or track files to a model",
    "track": "write the people in a recording as CSV",
    "calibrate": "find the scanner's mount and time offset from a recording",
    "view": "show a service, a recording or a model in a browser",
    "predict": "forecast each person in a track file",
    "evaluate": "score forecasts on your own recordings or track files",
    "plot": "draw a model",
    "traffic": "write people per hour for each cell as CSV",
    "costmap": "write traffic as a ROS map",
    "model": "describe, check, back up, restore or edit a model",
    "keygen": "make a key pair for clients on other machines",
    "compile": "compile the kernels now, rather than at the first start",
}
EXTRAS = {
    "matplotlib": "plot",
    **dict.fromkeys(("apsw", "backports", "lz4", "mcap", "PIL", "rosbags", "ruamel"), "ros"),
    **dict.fromkeys(("aiohttp", "prometheus_client"), "view"),
}


def main(argv: list[str] | None = None) -> int:
    # Trodden's matrices are tiny; a BLAS thread pool would only spin on the robot's other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _run(_parse_in_own_process() if argv is None else _parse(argv))
    except TroddenError as error:
        return _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        return _fail(f"{subject}{error.strerror or error}; {_remedy(error)}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRAS:
            raise
        remedy = f"install Trodden with the extra `{EXTRAS[package]}`, or `all` for every one"
        return _fail(f"this needs {package}; {remedy}")
    except KeyboardInterrupt:
        return 130


def _parse_in_own_process() -> argparse.Namespace:
    """Quicker, in ways that a program which calls `main` would not want."""
    # numba would load 13 MiB of SciPy that nothing uses.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    gc.disable()  # or it would walk numba again and again as it is imported, and at the exit
    arguments = _parse(sys.argv[1:])
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    return arguments


def _parse(argv: list[str]) -> argparse.Namespace:
    """This imports the chosen command."""
    parser = argparse.ArgumentParser(
        prog="trodden",
        description="Tracks people, learns where they walk, and forecasts where they are heading.",
    )
    parser.add_argument("--version", action="version", version=f"trodden {version('trodden')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if argv[:1] == [name]:
            module = importlib.import_module(f"trodden.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _run(arguments: argparse.Namespace) -> int:
    if "numba" not in sys.modules:  # a light command; or `run` or `view`, which show it themselves
        return int(arguments.run(arguments))
    from trodden.cli.compiling import showing_progress

    with showing_progress():
        return int(arguments.run(arguments))


def _remedy(error: OSError) -> str:
    if isinstance(error, PermissionError):
        return "check its permissions, or run as a user who has them"
    if isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError):
        return "check the path"
    return "check the disk or device"


def _fail(message: str) -> int:
    print("trodden:", " ".join(message.splitlines()), file=sys.stderr)
    return 1
