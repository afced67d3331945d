# Merge these into Nav2's parameters, keeping your own layers' names. The new layers come before
# inflation, and their costs stay below the lethal 100. In a namespace, put it before each topic.

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, traffic_layer, inflation_layer]
      use_maximum: true       # or each static layer would overwrite those before it
      trinary_costmap: false  # or every cost below lethal would read as free
      traffic_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /trodden/traffic
        map_subscribe_transient_local: true

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, people_layer, inflation_layer]
      use_maximum: true
      trinary_costmap: false
      track_unknown_space: false  # so that what the scanners cannot see costs nothing
      people_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /trodden/occupancy
        map_subscribe_transient_local: true
