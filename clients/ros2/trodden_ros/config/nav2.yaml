# Build trodden_nav2 (in clients/nav2), and merge these into Nav2's parameters. If you have `filters`
# already, add the new names to your lists: replacing them would drop your keepout zones. Nothing
# else changes, and the topics follow the robot's namespace.

global_costmap:
  global_costmap:
    ros__parameters:
      filters: [trodden_traffic, trodden_people]
      trodden_traffic:
        plugin: trodden_nav2::CostLayer
        topic: trodden/traffic
        weight: 0.25   # more would drown out the people
        timeout: 60.0  # s without a new grid, after which the old one goes
      trodden_people:
        plugin: trodden_nav2::CostLayer
        topic: trodden/people_cost
        timeout: 1.5

local_costmap:
  local_costmap:
    ros__parameters:
      filters: [trodden_people]
      trodden_people:
        plugin: trodden_nav2::CostLayer
        topic: trodden/people_cost
        timeout: 1.5
