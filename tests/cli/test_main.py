import subprocess
import sys

import pytest

from tests.live.rig import Rig
from trodden.cli.main import COMMANDS, main
from trodden.motion.model import SiteModel
from trodden.runtime.storage.models import save_model


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: trodden {command}" in capsys.readouterr().out


@pytest.mark.parametrize("module", ["cli.main", "cli.status", "cli.echo", "cli.run", "client"])
def test_the_light_commands_import_no_numba(module):
    check = f"import sys, trodden.{module}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def spoil_key(rig):
    rig.configure(scanner={"bauds": 9600})


def spoil_model(rig):
    rig.model.write_text("my notes")


def model_of_another_map(rig):
    save_model(SiteModel(frame="upstairs"), rig.model)


@pytest.mark.parametrize(
    ("prepare", "said"),
    [
        (lambda rig: rig.config.unlink(), "No such file"),
        (spoil_key, "scanner.bauds"),
        (spoil_model, "not a Trodden model"),
        (model_of_another_map, "'upstairs'"),
        (lambda rig: rig.configure(model={"path": "no/m.db"}), "no folder"),
    ],
)
def test_run_refuses_in_one_line_and_touches_no_model(prepare, said):
    with Rig() as rig:
        prepare(rig)
        before = rig.model.exists() and rig.model.read_bytes()
        done = rig.call("run", "--config", rig.config)
        assert (rig.model.exists() and rig.model.read_bytes()) == before
    (line,) = done.stderr.splitlines()
    assert (done.returncode, said in line) == (1, True), line
