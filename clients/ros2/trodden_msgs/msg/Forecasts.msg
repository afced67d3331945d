std_msgs/Header header  # the stamp is that of the last scan
Forecast[] forecasts
