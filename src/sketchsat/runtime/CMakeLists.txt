sketchsat_room(runtime sketchsat_codegen absl::cleanup ${CMAKE_DL_LIBS})
