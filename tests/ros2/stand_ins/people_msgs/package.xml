<?xml version="1.0"?>
<package format="3">
  <name>people_msgs</name>
  <version>0.0.0</version>
  <description>For tests: the messages of ROS's package that the bridge uses.</description>
  <maintainer email="maintainers@trodden.invalid">The Trodden maintainers</maintainer>
  <license>No licence has been chosen</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
