# A project for conformance/tools/check-cc.
cmake_minimum_required(VERSION 3.20)
project(counter C CXX)
add_library(count SHARED count.c)
add_executable(main main.cpp)
target_link_libraries(main count)
