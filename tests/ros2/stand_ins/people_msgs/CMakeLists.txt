cmake_minimum_required(VERSION 3.16)
project(people_msgs)
include(../messages.cmake)
