<library path="trodden_nav2">
  <class type="trodden_nav2::CostLayer" base_class_type="nav2_costmap_2d::Layer">
    <description>Adds a grid of costs while it is fresh, and changes nothing else.</description>
  </class>
</library>
