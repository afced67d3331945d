import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.deploy.manager import UNITS, read_unit
from tests.deploy.tools import CHECKOUT, need_program
from trodden.runtime.config import load_config
from trodden.runtime.transport.bus import PARTS

WHOLE, TEMPLATE, TARGET = (
    read_unit(UNITS / name) for name in ("trodden.service", "trodden@.service", "trodden.target")
)
MAX_EXPOSURE = 2.5


def analyse(*arguments):
    need_program("systemd-analyze")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def verify(folder, name, addition=""):
    """systemd insists that the program exists, so the copies name one that does."""
    for unit in UNITS.iterdir():
        text = unit.read_text().replace(WHOLE["ExecStart"][0], shutil.which("true"))
        (folder / unit.name).write_text(text + addition)
    return analyse("verify", "--recursive-errors=no", "--man=no", folder / name)


@pytest.mark.parametrize("name", ["trodden.service", "trodden@learner.service", "trodden.target"])
def test_systemd_accepts(tmp_path, name):
    result = verify(tmp_path, name)
    assert result.returncode == 0, result.stderr
    assert verify(tmp_path, name, "Misspelt=yes\n").returncode != 0


@pytest.mark.parametrize("name", ["trodden.service", "trodden@.service"])
def test_exposure_is_low(name):
    report = analyse("security", "--offline=true", UNITS / name).stdout
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= MAX_EXPOSURE


def test_the_two_layouts_differ_only_in_what_they_start():
    differing = {key for key in WHOLE | TEMPLATE if WHOLE.get(key) != TEMPLATE.get(key)}
    assert differing == {"Description", "ExecStart", "PartOf", "Conflicts", "After", "WantedBy"}
    assert TEMPLATE["ExecStart"] == [*WHOLE["ExecStart"], "--actor", "%i"]
    assert TARGET["Wants"] == [f"trodden@{part}.service" for part in PARTS]
    for unit in (TEMPLATE, TARGET):
        assert "trodden.service" in set(unit["Conflicts"]) & set(unit["After"])


def test_the_sandbox_leaves_what_the_service_needs():
    hiding = {"PrivateDevices", "PrivateUsers", "DeviceAllow", "DevicePolicy", "ProtectClock"}
    assert not WHOLE.keys() & (hiding | {"MemoryDenyWriteExecute", "ProcSubset"})
    assert WHOLE["SupplementaryGroups"] == ["dialout"]
    assert WHOLE["RuntimeDirectoryPreserve"] == ["yes"]
    assert f"NUMBA_CACHE_DIR=/var/cache/{WHOLE['CacheDirectory'][0]}" in WHOLE["Environment"]


def test_the_configuration_suits_the_units_and_the_udev_rule():
    config = load_config(CHECKOUT / "deploy/trodden.toml")
    assert Path(config.model.path).parent == Path("/var/lib", *WHOLE["StateDirectory"])
    rule = (CHECKOUT / "deploy/99-trodden.rules").read_text()
    assert config.scanners[0].port == "/dev/" + re.search(r'SYMLINK\+="(.+?)"', rule)[1]
