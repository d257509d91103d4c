cmake_minimum_required(VERSION 3.25)
project(embed_c LANGUAGES C)

# An installed Sketchsat, or with -DSKETCHSAT_GIT=URL one that is fetched and built here.
if(SKETCHSAT_GIT)
  include(FetchContent)
  FetchContent_Declare(sketchsat GIT_REPOSITORY ${SKETCHSAT_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(sketchsat)
else()
  find_package(sketchsat 0.1 REQUIRED)
endif()

add_executable(from_c main.c)
target_link_libraries(from_c PRIVATE sketchsat::c)

enable_testing()
add_test(NAME from_c COMMAND from_c)
