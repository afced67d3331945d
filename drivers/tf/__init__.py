"""ROS transforms, from a bag or from the bridge."""
