"""Other programs' detections in bags: the message types, and the frames that they come in."""

import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.drivers.recordings.builders import BagBuilder
from trodden.drivers.recordings import BagOptions, open_recording
from trodden.motion.se2 import SE2
from trodden.runtime.errors import TroddenError

PEOPLE = BagOptions(detections=("people",))
HYPOTHESIS = "geometry_msgs/PoseWithCovariance pose"
VISION = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3DArray": "std_msgs/Header header\nvision_msgs/Detection3D[] detections",
}
DETECTION = (
    "std_msgs/Header header\nvision_msgs/ObjectHypothesisWithPose[] results\n"
    "vision_msgs/BoundingBox3D bbox\n"
)
RELEASES = {
    "mcap": {
        "ObjectHypothesisWithPose": f"vision_msgs/ObjectHypothesis hypothesis\n{HYPOTHESIS}",
        "Detection3D": f"{DETECTION}string id",
    },
    "bag": {
        "ObjectHypothesisWithPose": f"int64 id\nfloat64 score\n{HYPOTHESIS}",
        "Detection3D": f"{DETECTION}sensor_msgs/PointCloud2 source_cloud",
    },
}


def people_in(path, options=PEOPLE):
    """Of the last message: each person's place in the recording's frame, and their log-odds."""
    pose, scan = [x for x in open_recording(path, options).placed_scans() if not x[1].ranges][-1]
    rows = np.frombuffer(scan.people, "<f4").reshape(-1, 4).tolist()
    sensor = SE2.of(pose.x, pose.y, pose.heading).compose(SE2.of(*scan.mount))
    return [sensor.apply(complex(x, y)) for x, y, _, _ in rows], [row[3] for row in rows]


def with_types(bag, package, definitions):
    """Returns what makes a message of any type."""
    bag.types = get_typestore(Stores.ROS1_NOETIC if bag.path.suffix else Stores.ROS2_HUMBLE)
    for name, text in definitions.items():
        bag.types.register(get_types_from_msg(text, f"{package}/msg/{name}"))
    return lambda kind, *fields: bag.types.types[kind.replace("/", "/msg/")](*fields)


@pytest.mark.parametrize("kind", RELEASES)
def test_a_detection_array_gives_its_people_and_not_its_chairs(tmp_path, kind):
    with BagBuilder(tmp_path, kind) as bag:
        new, found = with_types(bag, "vision_msgs", VISION | RELEASES[kind]), []
        head, nil = bag._header(0, "camera"), new("geometry_msgs/Vector3", 0, 0, 0)
        for x, name, number, score in [
            (1, "Person", 0, 0.9),
            (2, "chair", 56, 1),
            (3, "0", 1, 0.4),
        ]:
            turn = new("geometry_msgs/Quaternion", 0, 0, 0, 1)
            pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", x, 1, 0), turn)
            what, end = [new("vision_msgs/ObjectHypothesis", name, score)], "7"
            if kind == "bag":
                empty = head, 0, 0, [], False, 0, 0, np.zeros(0, "u1"), True
                what, end = [number, score], new("sensor_msgs/PointCloud2", *empty)
            where = new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
            result = new("vision_msgs/ObjectHypothesisWithPose", *what, where)
            box = new("vision_msgs/BoundingBox3D", pose, nil)
            found.append(new("vision_msgs/Detection3D", head, [result], box, end))
        bag.any(0, "/people", "camera", "vision_msgs/msg/Detection3DArray", detections=found)
    places, log_odds = people_in(bag.path)
    assert places == [1 + 1j, 3 + 1j]
    assert log_odds[0] > log_odds[1] > 0


@pytest.mark.parametrize("kind", ["bag", "db3"])
def test_a_people_message_gives_its_people(tmp_path, kind):
    definitions = {
        "Person": "string name\ngeometry_msgs/Point position\ngeometry_msgs/Point velocity\n"
        "float64 reliability\nstring[] tagnames\nstring[] tags",
        "People": "std_msgs/Header header\npeople_msgs/Person[] people",
    }
    with BagBuilder(tmp_path, kind) as bag:
        new = with_types(bag, "people_msgs", definitions)
        at = new("geometry_msgs/Point", 2, -1, 0)
        people = [new("people_msgs/Person", "Ann", at, at, 0.0, ["a"], ["b"])]
        bag.any(0, "/people", "camera", "people_msgs/msg/People", people=people)
    places, log_odds = people_in(bag.path)
    assert places == [2 - 1j]
    assert log_odds[0] > 1  # a reliability that was left at zero says nothing


@pytest.mark.parametrize("has_scanner", [False, True])
@pytest.mark.parametrize(
    ("frame", "place"),
    [
        ("base_link", (3, 1)),
        ("camera", (1, -2)),
        ("camera_optical_frame", (2, -1, 1)),
        ("odom", (8, 1)),
    ],
)
def test_people_are_placed_from_any_frame_that_tf_reaches(tmp_path, frame, place, has_scanner):
    with BagBuilder(tmp_path) as bag:
        bag.mount(0.2, 0, 1.0)
        bag.mount(1, 0, math.pi / 2, frame="camera")
        bag.mount(1, 0, 0, -math.pi / 2, frame="camera_optical_frame")
        for t in (0.0, 0.1, 0.2):
            bag.tf(t, "odom", "base_link", 4.8 + t)
            bag.people(t, [place, (math.nan, 0)], frame=frame)
            for _ in range(has_scanner):
                bag.scan(t)
    assert people_in(bag.path)[0] == [pytest.approx(8 + 1j, abs=1e-5)]


def test_with_no_tf_an_optical_frame_is_known_by_its_name(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.people(0, [(1, 0.4, 3)], frame="camera_color_optical_frame")
    assert people_in(bag.path)[0] == [pytest.approx(3 - 1j)]


def test_topics_are_never_guessed_and_each_refusal_says_what_to_give(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.people(0, [(1, 1)])
        bag.people(0, [(1, 1)] * 1001, topic="/particles")
    with pytest.raises(TroddenError, match="/particles, /people has people, name that topic"):
        open_recording(bag.path)
    with pytest.raises(TroddenError, match="choose --detections from /particles, /people"):
        open_recording(bag.path, BagOptions(detections=("folk",)))
    with pytest.raises(TroddenError, match="at most 1,000"):
        people_in(bag.path, BagOptions(detections=("particles",)))


def test_a_detector_that_tf_does_not_relate_to_the_scanner_needs_a_mount(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(0)
        bag.people(0, [(1, 1)])
    with pytest.raises(TroddenError, match="--mount"):
        open_recording(bag.path, PEOPLE)
    mounted = BagOptions(detections=("people",), mounts=((0, 0, 0), (1, 0, math.pi)))
    assert people_in(bag.path, mounted)[0] == [pytest.approx(-1j, abs=1e-6)]
