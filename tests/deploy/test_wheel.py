import subprocess
import sys
import zipfile

from tests.deploy.tools import copy_checkout


def test_the_wheel_holds_exactly_the_modules_in_the_tree(tmp_path):
    tree = copy_checkout(tmp_path / "tree")
    expected = set()
    for entry in (tree / "trodden").iterdir():  # rglob alone would not follow the links
        files = entry.rglob("*") if entry.is_dir() else [entry]
        expected |= {str(file.relative_to(tree)) for file in files if file.is_file()}

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tree, check=True)
    (wheel,) = (tree / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "trodden/motion/patterns/model.py" in expected
