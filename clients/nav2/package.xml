<?xml version="1.0"?>
<package format="3">
  <name>trodden_nav2</name>
  <version>0.1.0</version>
  <description>A Nav2 costmap layer that adds Trodden's costs, and can do nothing else.</description>
  <maintainer email="maintainers@trodden.invalid">The Trodden maintainers</maintainer>
  <license>No licence has been chosen</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>nav2_costmap_2d</depend>
  <depend>nav_msgs</depend>
  <depend>pluginlib</depend>
  <depend>rclcpp</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
