sketchsat_room(runtime sketchsat_codegen sketchsat_interpret absl::cleanup ${CMAKE_DL_LIBS})
sketchsat_optimize_less(sketchsat_runtime)
