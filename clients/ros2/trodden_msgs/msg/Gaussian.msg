int32 NO_ROUTE=-1

int32 route     # its index among the forecast's routes
float64 weight
float64 x
float64 y
float64 xx      # the covariance
float64 xy
float64 yy
