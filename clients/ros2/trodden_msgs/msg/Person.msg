uint64 id                       # never used again
geometry_msgs/Point position
geometry_msgs/Vector3 velocity
float64[16] covariance          # row by row, over x, y, vx, vy
float64 confidence              # that this is a person, from 0 to 1
bool seen                       # false while they are hidden, and the estimate is a guess
