"""ROS's messages for detected people: their definitions, and the people in them."""

from typing import Any

from trodden.runtime.protocol.sensors import RosDetection

POSE_ARRAY = "geometry_msgs/msg/PoseArray"
PEOPLE = "people_msgs/msg/People"
DETECTION_ARRAY = "vision_msgs/msg/Detection3DArray"

# vision_msgs has changed, and a bag need not say which it used: the fields that name a result's
# class, and those that end a detection.
_RELEASES = {
    "humble": ("string id", "string name"),
    "noetic": ("int64 id", "sensor_msgs/PointCloud2 source_cloud"),
    "foxy": ("string id", "sensor_msgs/PointCloud2 source_cloud\nbool is_tracking\nstring name"),
}
LAYOUTS = {DETECTION_ARRAY: [f"{release}/msg/Detections" for release in _RELEASES]}
DEFINITIONS = {
    "people_msgs/msg/Person": "string name\ngeometry_msgs/Point position\n"
    "geometry_msgs/Point velocity\nfloat64 reliability\nstring[] tagnames\nstring[] tags",
    PEOPLE: "std_msgs/Header header\npeople_msgs/Person[] people",
}
for _release, (_label, _ending) in _RELEASES.items():
    DEFINITIONS |= {
        f"{_release}/msg/Result": f"{_label}\nfloat64 score\ngeometry_msgs/PoseWithCovariance pose",
        f"{_release}/msg/Detection": f"std_msgs/Header header\n{_release}/Result[] results\n"
        f"geometry_msgs/Pose center\ngeometry_msgs/Vector3 size\n{_ending}",
        f"{_release}/msg/Detections": f"std_msgs/Header header\n{_release}/Detection[] detections",
    }


def detections_in(message: Any) -> list[RosDetection]:
    if message.__msgtype__ == POSE_ARRAY:
        return [_row(pose.position) for pose in message.poses]
    if message.__msgtype__ == PEOPLE:
        return [_row(person.position, person.reliability) for person in message.people]
    return list(map(_likeliest, message.detections))


def _likeliest(detection: Any) -> RosDetection:
    """Some detectors fill in the box, and some only the result's pose."""
    at = detection.center.position
    if not (best := max(detection.results, key=lambda result: result.score, default=None)):
        return _row(at)
    return _row(at if at.x or at.y or at.z else best.pose.pose.position, best.score, str(best.id))


def _row(at: Any, score: float = 0.0, label: str = "") -> RosDetection:
    return at.x, at.y, at.z, score, label
