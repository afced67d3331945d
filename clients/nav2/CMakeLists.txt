cmake_minimum_required(VERSION 3.16)
project(trodden_nav2)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)  # colcon sets none, and the layer visits every cell
endif()

find_package(ament_cmake REQUIRED)
find_package(nav2_costmap_2d REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp REQUIRED)

add_library(${PROJECT_NAME} SHARED src/cost_layer.cpp)
target_compile_features(${PROJECT_NAME} PRIVATE cxx_std_17)
target_link_libraries(${PROJECT_NAME} PRIVATE
  nav2_costmap_2d::nav2_costmap_2d_core
  ${nav_msgs_TARGETS}
  pluginlib::pluginlib
  rclcpp::rclcpp
)

install(TARGETS ${PROJECT_NAME} LIBRARY DESTINATION lib)
ament_export_libraries(${PROJECT_NAME})  # which also puts `lib` on the library path
pluginlib_export_plugin_description_file(nav2_costmap_2d plugins.xml)
ament_package()
