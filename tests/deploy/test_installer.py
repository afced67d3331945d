"""The installer, always under a scratch root, and the service that it installs."""

import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.deploy.manager import UNITS, Manager, read_unit
from tests.deploy.tools import CHECKOUT, copy_checkout, need
from tests.live.rig import PATIENCE, eventually
from trodden.runtime.storage.models import load_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

SYSTEM_PYTHON = "/usr/bin/python3"  # any user can run this one
UNIT = read_unit(UNITS / "trodden.service")
CONFIG, RULE = "etc/trodden/trodden.toml", "etc/udev/rules.d/99-trodden.rules"
MODEL = "var/lib/trodden/model.db"
FAKE_SYSTEMCTL = """#!/bin/sh
echo "$@" >> "$0.log"
if [ "$1" = try-restart ] && [ -e "$0.fails" ]; then rm "$0.fails"; exit 1; fi
"""


class Machine:
    """A scratch root, with a checkout and a folder of wheels beside it."""

    def __init__(self, folder):
        self.root, self.wheels = folder / "the root", folder / "wheels"
        self.checkout = copy_checkout(folder / "checkout")
        self.trodden = self.root / "usr/local/bin/trodden"
        self.systemctl = folder / "bin/systemctl"
        self.systemctl.parent.mkdir()
        self.systemctl.write_text(FAKE_SYSTEMCTL)
        self.systemctl.chmod(0o755)

    def install(self, *options):
        """pip is given no index, so that whatever succeeds has worked offline."""
        path = f"{self.systemctl.parent}:{os.environ['PATH']}"
        return subprocess.run(
            [self.checkout / "deploy/install.sh", "--root", self.root, *options],
            env=os.environ | {"PATH": path, "PIP_NO_INDEX": "1"},
            capture_output=True,
            text=True,
        )

    def upgrade_to(self, version):
        project = self.checkout / "pyproject.toml"
        project.write_text(
            re.sub(r"(?m)^version = .*", f'version = "{version}"', project.read_text())
        )
        return self.install("--wheels", self.wheels)

    def call(self, *arguments):
        cache = {"NUMBA_CACHE_DIR": str(self.root / "var/cache/trodden")}
        return subprocess.check_output([self.trodden, *arguments], env=cache, text=True).strip()

    def learn(self):
        tracks = self.checkout / "walk.csv"
        tracks.write_text("t,id,x,y\n" + "".join(f"{n / 5},1,{n / 5},0\n" for n in range(50)))
        self.call("learn", tracks, "--model", self.root / MODEL)

    def boot(self):
        """From now on the installer believes that systemd runs here. Gives what it is told."""
        (self.root / "run/systemd/system").mkdir(parents=True, exist_ok=True)
        log = self.systemctl.with_suffix(".log")
        log.write_text("")
        return lambda: [line.split()[0] for line in log.read_text().splitlines()]


def download_wheels(python, folder, *options):
    command = [python, "-m", "pip", "download", "--quiet", "--dest", folder, *options]
    command += ["--constraint", "constraints.txt", "--only-binary", ":all:", ".[all]", "setuptools"]
    subprocess.run(command, cwd=copy_checkout(folder.with_name("downloader")), check=True)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(folder)): path.lstat().st_mtime_ns for path in files}


@pytest.fixture
def bare(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(scope="module")
def installed():
    """Each test leaves it in working order, since making it takes minutes."""
    probe = "import ensurepip, tomllib"
    has_python = shutil.which(SYSTEM_PYTHON) and not subprocess.call([SYSTEM_PYTHON, "-c", probe])
    need(has_python, f"{SYSTEM_PYTHON} 3.11 or later with python3-venv")
    with tempfile.TemporaryDirectory(prefix="trodden-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        machine = Machine(folder)
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", folder / "pip"], check=True)
        download_wheels(folder / "pip/bin/python", machine.wheels)
        result = machine.install("--python", SYSTEM_PYTHON, "--wheels", machine.wheels)
        assert result.returncode == 0, result.stderr
        machine.learn()
        yield machine


def test_it_lays_out_what_the_units_expect(installed):
    program, _, _, config = (installed.root / word.lstrip("/") for word in UNIT["ExecStart"])
    assert program.samefile(installed.trodden)
    assert config.samefile(installed.root / CONFIG)
    for unit in UNITS.iterdir():
        assert (installed.root / "etc/systemd/system" / unit.name).read_text() == unit.read_text()
    assert not (installed.checkout / "build").exists()


def test_an_unprivileged_user_runs_the_read_only_install_without_compiling(installed, rig):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    user = pwd.getpwnam("nobody")
    cache = shutil.copytree(installed.root / "var/cache/trodden", rig.folder / "cache")
    manager = Manager(rig)
    for path in (rig.folder, *rig.folder.rglob("*")):
        os.chown(path, user.pw_uid, user.pw_gid)
    as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": "/"}
    writable = ["find", installed.root / "opt", "!", "-type", "l", "-writable"]
    assert subprocess.check_output(writable, **as_user) == b""
    compiled = files_in(cache)
    assert compiled

    env = manager.environment | {"NUMBA_CACHE_DIR": str(cache), "HOME": user.pw_dir}
    env["PYTHONPATH"] = ""  # or a checkout could stand in for the install
    options = {"program": [installed.trodden], "env": env, **as_user}
    rig.spawn("emulate", "--link", rig.port, **options)
    service = rig.spawn("run", "--config", rig.config, **options)
    assert manager.hear()["READY"] == "1"
    eventually(lambda: rig.client.status()["states"])
    service.terminate()
    assert service.wait(PATIENCE) == 0
    assert rig.model.stat().st_uid == user.pw_uid
    assert files_in(cache) == compiled


def test_an_upgrade_keeps_the_settings_backs_up_and_restarts(installed):
    root, orders = installed.root, installed.boot()
    edited = {name: (root / name).read_text() + "# mine\n" for name in (CONFIG, RULE)}
    for name, text in edited.items():
        (root / name).write_text(text)
    upstairs = shutil.copy(root / MODEL, (root / MODEL).with_name("model.2.db"))
    model, state = (root / MODEL).read_bytes(), files_in((root / MODEL).parent)

    result = installed.upgrade_to("2.0")
    assert result.returncode == 0, result.stderr
    assert installed.call("--version") == "trodden 2.0"
    assert (root / "opt/trodden/current/bin/python").samefile(SYSTEM_PYTHON)
    assert {name: (root / name).read_text() for name in edited} == edited
    assert (root / MODEL).read_bytes() == model
    backups = sorted(files_in((root / MODEL).parent).keys() - state.keys())
    assert [name.partition(".backup")[0] for name in backups] == ["model.2.db", "model.db"]
    assert {load_model((root / MODEL).with_name(name)).frame for name in backups} == {"map"}
    for path in upstairs.parent.glob("model.2.db*"):
        path.unlink()
    assert orders() == ["daemon-reload", "try-restart"]


@pytest.mark.parametrize(
    ("name", "complaint"), [(CONFIG, "is not valid TOML"), (MODEL, "is not a Trodden model")]
)
def test_an_upgrade_stops_at_a_file_that_the_new_version_refuses(installed, name, complaint):
    version, orders = installed.call("--version"), installed.boot()
    file = installed.root / name
    sound = file.read_bytes()
    file.write_text("nonsense " * 100)
    result = installed.upgrade_to("3.0")
    assert file.read_text() == "nonsense " * 100
    file.write_bytes(sound)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert installed.call("--version") == version
    assert orders() == []


def test_a_missing_wheel_leaves_the_old_version(installed, tmp_path):
    version = installed.call("--version")
    result = installed.install("--wheels", tmp_path)
    assert result.returncode == 1
    assert "the old version is kept" in result.stderr
    assert installed.call("--version") == version


def test_a_version_that_does_not_start_is_taken_back(installed):
    version, orders = installed.call("--version"), installed.boot()
    installed.systemctl.with_suffix(".fails").touch()
    result = installed.upgrade_to("4.0")
    assert result.returncode == 1
    assert "the old one is back" in result.stderr
    assert installed.call("--version") == version
    assert orders() == ["daemon-reload", "try-restart"] * 2


def test_uninstalling_keeps_model_and_settings_until_purged(installed, bare):
    shutil.copytree(installed.root, bare.root, symlinks=True, copy_function=os.link)
    enabled = bare.root / "etc/systemd/system/multi-user.target.wants/trodden.service"
    enabled.parent.mkdir()
    enabled.symlink_to("../trodden.service")
    orders = bare.boot()

    assert bare.install("--uninstall").returncode == 0
    assert {name for name in files_in(bare.root) if ".backup" not in name} == {CONFIG, RULE, MODEL}
    assert orders() == ["stop", "daemon-reload"]
    assert bare.install("--purge").returncode == 0
    assert not files_in(bare.root)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--prefix /opt", "unknown option --prefix"),
        ("--python", "--python needs a value"),
        ("--python false", "is not Python 3.11"),
        ("--wheels nowhere", "there is no folder nowhere"),
    ],
)
def test_bad_options_change_nothing(bare, options, complaint):
    result = bare.install(*shlex.split(options))
    assert result.returncode == 1
    assert complaint in result.stderr
    assert not bare.root.exists()


def test_every_dependency_has_a_wheel_for_aarch64(tmp_path):
    """With the options that the manual gives."""
    manual = (CHECKOUT / "docs/deployment.md").read_text()
    options = re.findall(r"--(?:platform|python-version)=\S+", manual)
    download_wheels(sys.executable, tmp_path / "wheels", *options)
    names = [wheel.name for wheel in (tmp_path / "wheels").iterdir()]
    assert all(name.endswith(("aarch64.whl", "none-any.whl")) for name in names)
    assert {"numba", "matplotlib", "rosbags"} <= {name.split("-")[0] for name in names}
