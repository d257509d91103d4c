cmake_minimum_required(VERSION 3.25)
project(headers LANGUAGES C CXX)

find_package(sketchsat 0.1 REQUIRED)
add_executable(headers main.cc)
target_link_libraries(headers PRIVATE sketchsat::sketchsat sketchsat::egraph)

enable_testing()
add_test(NAME headers COMMAND headers)
