cmake_minimum_required(VERSION 3.25)
project(embed_kernel LANGUAGES C CXX)

# An installed Sketchsat, or with -DSKETCHSAT_GIT=URL one that is fetched and built here.
if(SKETCHSAT_GIT)
  include(FetchContent)
  FetchContent_Declare(sketchsat GIT_REPOSITORY ${SKETCHSAT_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(sketchsat)
else()
  find_package(sketchsat 0.1 REQUIRED)
endif()

sketchsat_add_kernel(matvec PROGRAM matvec.rise SKETCHES matvec.sketch PARAMS rows=2 STRIDED a)
add_executable(kernel main.c)
target_link_libraries(kernel PRIVATE matvec)

enable_testing()
add_test(NAME kernel COMMAND kernel)
