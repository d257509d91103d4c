find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(sketchsat ${sources})
sketchsat_configure(sketchsat)
target_link_libraries(sketchsat PRIVATE
  sketchsat_api sketchsat_runtime CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS SKETCHSAT_VERSION="${PROJECT_VERSION}")
# These libraries take twice as long to compile at -O2, and run for microseconds.
set_source_files_properties(command.cc reports/json.cc PROPERTIES COMPILE_OPTIONS -O1)
target_precompile_headers(sketchsat REUSE_FROM sketchsat_headers)
target_link_options(sketchsat PRIVATE -Wl,--as-needed)
