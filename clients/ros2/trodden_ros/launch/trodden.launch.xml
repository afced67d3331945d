<launch>
  <arg name="scan_topics" default="[scan]" description="the LaserScan topic, or a list of them"/>
  <arg name="namespace" default="" description="the robot's, with its tf and map"/>
  <arg name="use_sim_time" default="false"/>
  <arg name="service" default="true" description="false if Trodden runs already, as under systemd"/>
  <let name="shipped" value="$(find-pkg-share trodden_ros)/config/trodden.toml" unless="$(var use_sim_time)"/>
  <let name="shipped" value="$(find-pkg-share trodden_ros)/config/simulated.toml" if="$(var use_sim_time)"/>
  <arg name="config" default="$(var shipped)" description="the service's configuration"/>
  <arg name="params" default="$(find-pkg-share trodden_ros)/config/bridge.yaml" description="the bridge's"/>
  <arg name="rviz" default="false"/>

  <!-- A parent that pushes its own `namespace` passes that on too, and it must count only once. -->
  <let name="trodden_namespace" value="$(eval &quot;'' if '/$(var ros_namespace '')'.endswith('/$(var namespace)') else '$(var namespace)'&quot;)"/>

  <!-- The service has a Python of its own, which must not see ROS's packages. -->
  <executable if="$(var service)" cmd="trodden run --config $(var config)" output="screen"
              respawn="true" respawn_delay="2.0">
    <env name="PYTHONPATH" value=""/>
  </executable>

  <node pkg="trodden_ros" exec="bridge" namespace="$(var trodden_namespace)" output="screen"
        respawn="true" respawn_delay="2.0">
    <param from="$(var params)"/>
    <param name="scan_topics" value="$(var scan_topics)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2" namespace="$(var trodden_namespace)"
        args="-d $(find-pkg-share trodden_ros)/config/trodden.rviz">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="/tf" to="tf"/>
    <remap from="/tf_static" to="tf_static"/>
  </node>
</launch>
