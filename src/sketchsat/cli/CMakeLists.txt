find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(sketchsat ${sources})
sketchsat_configure(sketchsat)
sketchsat_unite(sketchsat)
# This code runs once for each command, and -Og compiles it in three quarters of the time of -O1.
target_compile_options(sketchsat PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(sketchsat PRIVATE sketchsat_api CLI11::CLI11)
target_compile_definitions(sketchsat PRIVATE SKETCHSAT_VERSION="${PROJECT_VERSION}")
target_precompile_headers(sketchsat REUSE_FROM sketchsat_headers)
target_link_options(sketchsat PRIVATE -Wl,--as-needed)
