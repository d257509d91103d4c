sketchsat_room(search sketchsat_sketches sketchsat_codegen)
sketchsat_optimize_less(sketchsat_search WARM)

# The library of strategies is embedded as text.
set(path ${CMAKE_CURRENT_SOURCE_DIR}/strategies/library.sketch)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
file(READ ${path} strategy_library)
configure_file(strategies/library.cc.in strategy_library.cc @ONLY)
target_sources(sketchsat_search PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/strategy_library.cc)
