import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from trodden.runtime.config import _sections, load_config
from trodden.runtime.errors import TroddenError

ROOT = Path(__file__).parents[2]
FIXED = 'localisation.source = "fixed"\n'


def load(tmp_path, text, **options):
    (tmp_path / "c.toml").write_bytes(text.encode())
    return load_config(tmp_path / "c.toml", **options)


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda p: p.name)
def test_the_shipped_files_load(path):
    assert Path(load_config(path).model.path).is_absolute()


def test_a_file_from_windows_with_integers_for_floats_loads(tmp_path):
    config = load(tmp_path, '\ufeff[localisation]\r\nsource = "fixed"\r\npose = [1, 2, 0]\r\n')
    assert config.localisation.pose == (1.0, 2.0, 0.0)
    assert config.model.path == str(tmp_path / "model.db")


def test_every_path_is_taken_from_the_files_folder(tmp_path):
    paths = 'model.map = "m.yaml"\nfleet.folder = "fleet"\n'
    scanners = "".join(f'[[scanner]]\nname = "{name}"\nport = "{name}"\n' for name in "ab")
    config = load(tmp_path, FIXED + paths + scanners)
    found = [config.model.map, config.fleet.folder, *(scanner.port for scanner in config.scanners)]
    assert found == [str(tmp_path / name) for name in ("m.yaml", "fleet", "a", "b")]


def test_a_recording_needs_no_localisation(tmp_path):
    assert load(tmp_path, "[tracker]\nmax_range = 9", live=False).tracker.max_range == 9


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", r"localisation\.source to one of \['fixed', 'scans', 'tf', "),
        (FIXED + "scanner.baudrate = 9600", r"`scanner\.baudrate` \(did you mean `baud`"),
        ('[localization]\nsource = "zmq"', "did you mean `localisation`"),
        (FIXED + "scanner.baud = 115200", r"scanner\.baud to one of \[9600"),
        (FIXED + "scanner.mount = [1, 2]", r"scanner\.mount"),
        (FIXED + "scanner.time_offset = nan", r"scanner\.time_offset"),
        (FIXED + "scanner.step_degrees = 0.25", "needs field_degrees = 100"),
        (FIXED + 'clients.query = "7471"', r"clients\.query"),
        (FIXED + 'model.time_zone = "Mars/Olympus"', "Mars/Olympus"),
        (FIXED + 'security.secret_key = "a"', "allowed_keys"),
        (FIXED + "scanner = 3", "scanner"),
        (FIXED + "[[scanner]]\n[[scanner]]\nname = 'a'", "a name of its own"),
        (FIXED + "[[scanner]]\nname = 'a'\n" * 2, "a name of its own"),
        (FIXED + "[[scanner]]\nbaudrate = 1", "did you mean `baud`"),
        (FIXED + "[[scanner]]\nbaud = 1", r"scanner\.baud to one of \[9600"),
        (FIXED + "scanner = [{name = 'a'}, {name = 'b'}]", "a port of its own"),
        (FIXED + "scanner = []", "scanner"),
        ("[scanner", "not valid TOML"),
    ],
)
def test_a_fault_is_named(tmp_path, text, said):
    with pytest.raises(TroddenError, match=said):
        load(tmp_path, text)


def test_the_manual_gives_every_key_and_its_default():
    manual = (ROOT / "docs/configuration.md").read_text()
    rows = re.findall(r"^\| `(\w+\.\w+)` \| (?:`(.*?)`|none) \|", manual, re.MULTILINE)
    stated = {key: tomllib.loads(f"v = {text}")["v"] if text else None for key, text in rows}
    assert stated == {
        f"{name}.{key.name}": (
            None if key.required else msgspec.json.decode(msgspec.json.encode(key.default))
        )
        for name, section in _sections().items()
        for key in msgspec.structs.fields(section)
    }
