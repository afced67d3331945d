float64 probability
geometry_msgs/Point[] points  # one for each step
