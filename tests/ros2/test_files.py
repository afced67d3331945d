"""The files for ROS that no test here can run still name things that exist."""

import re
from xml.etree import ElementTree

from ruamel.yaml import YAML

from tests.ros2.ros import KINDS, LAYER, PACKAGES, QOS
from trodden.runtime.config import load_config

BRIDGE = PACKAGES / "trodden_ros"


def test_the_service_beside_the_bridge_takes_its_scans_and_transforms():
    configs = [load_config(path) for path in BRIDGE.glob("config/*.toml")]
    assert {(x.scanners[0].source, x.localisation.source) for x in configs} == {("zmq", "tf")}
    assert len({config.model.path for config in configs}) == 2


def test_rviz_is_given_topics_that_there_are():
    displays = YAML().load(BRIDGE / "config/trodden.rviz")["Visualization Manager"]["Displays"]
    assert {display["Topic"]["Value"] for display in displays} <= KINDS.keys()


def test_nav2_is_given_only_our_own_layer_on_latched_topics():
    """Any other key would change the whole costmap, and a stock layer can erase walls."""
    (plugin,) = ElementTree.parse(LAYER / "plugins.xml").iter("class")
    source = (LAYER / "src/cost_layer.cpp").read_text()
    assert (
        f"PLUGINLIB_EXPORT_CLASS({plugin.get('type')}, {plugin.get('base_class_type')})" in source
    )
    for name, costmap in YAML().load(BRIDGE / "config/nav2.yaml").items():
        layers = costmap[name]["ros__parameters"]
        assert layers.pop("filters") == list(layers)
        for layer in layers.values():
            assert layer.pop("plugin") == plugin.get("type")
            assert all(f'("{key}", ' in source for key in layer)
            assert QOS[layer.pop("topic")] == "latched"
            assert all(isinstance(value, float) for value in layer.values())  # ROS is strict


def _dependencies(package_xml):
    return {x.text for x in ElementTree.parse(package_xml).iter() if x.tag.endswith("depend")}


def test_a_workspace_with_the_bridge_needs_no_nav2():
    """Users link the whole folder, and rosdep and colcon take every package in it."""
    needed = set().union(*map(_dependencies, PACKAGES.glob("*/package.xml")))
    assert "rclpy" in needed
    assert not [name for name in needed if "nav2" in name]


def test_the_layer_builds_the_library_that_it_describes_from_what_it_depends_on():
    build = (LAYER / "CMakeLists.txt").read_text()
    name = ElementTree.parse(LAYER / "package.xml").findtext("name")
    assert f"project({name})" in build
    assert ElementTree.parse(LAYER / "plugins.xml").getroot().get("path") == name
    assert set(re.findall(r"find_package\((\w+)", build)) == _dependencies(LAYER / "package.xml")


def test_the_launch_file_respawns_both_and_fixes_no_namespace():
    launch = ElementTree.parse(BRIDGE / "launch/trodden.launch.xml")
    assert launch.find("arg[@name='namespace']").get("default") == ""  # "/" would undo a push
    for process in ("executable", "node[@pkg='trodden_ros']"):
        assert launch.find(process).get("respawn") == "true"


def test_the_launch_file_uses_its_arguments_and_files_that_are_shipped():
    path = BRIDGE / "launch/trodden.launch.xml"
    declared = {x.get("name") for x in ElementTree.parse(path).iter() if x.tag in ("arg", "let")}
    assert set(re.findall(r"\$\(var (\w+)\)", path.read_text())) == declared
    files = re.findall(r'find-pkg-share trodden_ros\)/([^"]+)', path.read_text())
    assert [(BRIDGE / name).is_file() for name in files] == [True] * 4
