<launch>
  <arg name="scan_topics" default="[scan]" description="the LaserScan topics, as a list"/>
  <arg name="namespace" default="/" description="the robot's, with its tf and map"/>
  <arg name="use_sim_time" default="false"/>
  <arg name="service" default="true" description="false if Trodden runs already, as under systemd"/>
  <arg name="config" default="$(find-pkg-share trodden_ros)/config/trodden.toml"/>
  <arg name="rviz" default="false"/>

  <!-- The service has a Python of its own, which must not see ROS's packages. -->
  <executable if="$(var service)" cmd="trodden run --config $(var config)" output="screen">
    <env name="PYTHONPATH" value=""/>
  </executable>

  <node pkg="trodden_ros" exec="bridge" namespace="$(var namespace)" output="screen">
    <param name="scan_topics" value="$(var scan_topics)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2" namespace="$(var namespace)"
        args="-d $(find-pkg-share trodden_ros)/config/trodden.rviz">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="/tf" to="tf"/>
    <remap from="/tf_static" to="tf_static"/>
  </node>
</launch>
