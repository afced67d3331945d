"""Point clouds and detections through the bridge. `make ros-env` builds what it needs."""

import itertools

import pytest

from tests.deploy.tools import need
from tests.live.rig import eventually
from tests.ros2.drive import OLD
from tests.ros2.ros import IS_BUILT, RosRig, seconds, transform
from tests.ros2.sensing import point_cloud, pose_array, sweep, walk

pytestmark = pytest.mark.slow
ROBOT = 10 + 0j


@pytest.mark.parametrize("topic", ["ouster/points", "folk"])
def test_a_walker_is_tracked_in_clouds_with_no_options_or_in_named_detections(topic):
    need(IS_BUILT, "the ROS of `make ros-env`")
    with RosRig() as ros:
        ros.start()
        ros.subscribe("trodden/poses")
        ros.start_bridge(**{"detection_topics": topic} if topic == "folk" else {})
        ros.wait_for_listeners(topic, "tf", "tf_static")
        ros.send("tf_static", transform(0, "base_link", "lidar"))
        if topic == "folk":
            ros.wait_for_diagnostic(2, "sensor_unheard")
        times = itertools.count(0.0, 0.1)

        def tracked():
            ros.send("tf", transform(OLD + (t := next(times)), "map", "base_link", ROBOT.real))
            if topic == "folk":
                ros.send(topic, pose_array(OLD + t, "map", [ROBOT + walk(t)]))
            else:
                ros.send(topic, point_cloud(OLD + t, *sweep(t)))
            return next((array for array in ros.heard("trodden/poses") if array.poses), None)

        array = eventually(tracked)
    (at,) = (each.position for each in array.poses)
    assert complex(at.x, at.y) == pytest.approx(ROBOT + walk(seconds(array) - OLD), abs=0.5)
