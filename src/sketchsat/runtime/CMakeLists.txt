sketchsat_room(runtime sketchsat_codegen sketchsat_egraph absl::cleanup ${CMAKE_DL_LIBS})
