cmake_minimum_required(VERSION 3.16)
project(trodden_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Forecast.msg
  msg/Forecasts.msg
  msg/Gaussian.msg
  msg/People.msg
  msg/Person.msg
  msg/Route.msg
  msg/Step.msg
  srv/Cost.srv
  srv/Predict.srv
  DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
