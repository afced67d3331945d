from pathlib import Path

from setuptools import setup

NAME = "trodden_ros"

setup(
    name=NAME,
    version="0.1.0",
    packages=[NAME],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", sorted(map(str, Path("config").iterdir()))),
        (f"share/{NAME}/launch", ["launch/trodden.launch.xml"]),
    ],
    entry_points={"console_scripts": [f"bridge = {NAME}.__main__:main"]},
)
