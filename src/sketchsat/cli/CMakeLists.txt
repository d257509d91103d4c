find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(sketchsat ${sources})
sketchsat_configure(sketchsat)
target_link_libraries(sketchsat PRIVATE sketchsat_search sketchsat_runtime CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS SKETCHSAT_VERSION="${PROJECT_VERSION}")
# CLI11 takes twice as long to compile at -O2, and runs for microseconds.
set_source_files_properties(command.cc PROPERTIES COMPILE_OPTIONS -O1)
if(PROJECT_IS_TOP_LEVEL)
  target_precompile_headers(sketchsat REUSE_FROM sketchsat_headers)
  # Loading the C++ library takes about as long as a small search.
  target_link_options(sketchsat PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed)
endif()
