"""The files for ROS that no test here can run still name things that exist."""

import re
from xml.etree import ElementTree

from ruamel.yaml import YAML

from tests.ros2.ros import KINDS, PACKAGES
from trodden.runtime.config import load_config

BRIDGE = PACKAGES / "trodden_ros"


def test_the_service_beside_the_bridge_takes_its_scans_and_transforms():
    configs = [load_config(path) for path in BRIDGE.glob("config/*.toml")]
    assert {(x.scanners[0].source, x.localisation.source) for x in configs} == {("zmq", "tf")}
    assert len({config.model.path for config in configs}) == 2


def test_rviz_and_nav2_are_given_topics_that_there_are():
    rviz, nav2 = (YAML().load(BRIDGE / "config" / x) for x in ("trodden.rviz", "nav2.yaml"))
    topics = {display["Topic"]["Value"] for display in rviz["Visualization Manager"]["Displays"]}
    for name, costmap in nav2.items():
        parameters = costmap[name]["ros__parameters"]
        (layer,) = parameters.keys() & set(parameters["plugins"])
        topics.add(parameters[layer]["map_topic"].lstrip("/"))
    assert topics <= KINDS.keys()


def test_the_launch_file_uses_its_arguments_and_files_that_are_shipped():
    path = BRIDGE / "launch/trodden.launch.xml"
    declared = {x.get("name") for x in ElementTree.parse(path).iter() if x.tag in ("arg", "let")}
    assert set(re.findall(r"\$\(var (\w+)\)", path.read_text())) == declared
    files = re.findall(r'find-pkg-share trodden_ros\)/([^"]+)', path.read_text())
    assert [(BRIDGE / name).is_file() for name in files] == [True] * 4
