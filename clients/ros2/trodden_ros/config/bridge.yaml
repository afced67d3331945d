# The bridge's parameters, at their defaults. Give the launch file your own copy as `params`.
/**:
  ros__parameters:
    query: tcp://127.0.0.1:7471          # the service's clients.query
    publish: tcp://127.0.0.1:7470        # its clients.publish
    scan_endpoint: tcp://127.0.0.1:7473  # its scanner.endpoint
    server_key: ""                       # its public key file, if it has keys
    secret_key: ""                       # the bridge's secret key file, likewise
    horizon: 4.8                         # s that trodden/forecasts looks ahead
    step: 0.4                            # s between its steps
    robot_frame: base_link               # the middle of trodden/people_cost
    robot_speed: 0.5                     # m/s; the top speed that Nav2 allows the robot
    robot_radius: 0.22                   # m; as in Nav2's costmaps
