find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(sketchsat ${sources})
sketchsat_configure(sketchsat)
sketchsat_unite(sketchsat)
sketchsat_optimize_less(sketchsat)
target_link_libraries(sketchsat PRIVATE
  sketchsat_api sketchsat_runtime CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(sketchsat PRIVATE SKETCHSAT_VERSION="${PROJECT_VERSION}")
target_precompile_headers(sketchsat REUSE_FROM sketchsat_headers)
target_link_options(sketchsat PRIVATE -Wl,--as-needed)
