# A shared library, which other languages can load, and C can link to with no C++ or Abseil.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(sketchsat_c SHARED ${sources})
sketchsat_configure(sketchsat_c)
sketchsat_unite(sketchsat_c)
sketchsat_optimize_less(sketchsat_c COLD)
sketchsat_link_into_shared(sketchsat_c)
target_compile_definitions(sketchsat_c PRIVATE SKETCHSAT_VERSION="${PROJECT_VERSION}")
target_include_directories(sketchsat_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(sketchsat_c PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sketchsat_c PROPERTIES OUTPUT_NAME sketchsat SOVERSION 0
  INTERFACE_COMPILE_FEATURES "")
