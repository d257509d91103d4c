# The names that other projects use, the same whether this one is installed or a subdirectory.
add_library(sketchsat::sketchsat ALIAS sketchsat_api)
add_library(sketchsat::egraph ALIAS sketchsat_extract)
add_library(sketchsat::c ALIAS sketchsat_c)
add_executable(sketchsat::program ALIAS sketchsat)
set_target_properties(sketchsat_api PROPERTIES EXPORT_NAME sketchsat)
set_target_properties(sketchsat_extract PROPERTIES EXPORT_NAME egraph)
set_target_properties(sketchsat_c PROPERTIES EXPORT_NAME c)
set_target_properties(sketchsat PROPERTIES EXPORT_NAME program)

include(${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake)
