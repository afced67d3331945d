builtin_interfaces/Time stamp
float64 x           # the best guess
float64 y
float64 heading
float64 speed
float64 r90         # the radius that holds the person nine times in ten
float64 confidence  # from 1 down to 0
Gaussian[] mixture  # where they may be; the weights add up to 1
