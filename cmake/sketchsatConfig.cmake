# Defines sketchsat::sketchsat, sketchsat::egraph, sketchsat::c, sketchsat::program and
# sketchsat_add_kernel.
include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(TBB)

include(${CMAKE_CURRENT_LIST_DIR}/sketchsatTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake)
