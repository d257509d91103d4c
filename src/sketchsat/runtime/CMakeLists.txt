sketchsat_room(runtime sketchsat_codegen absl::cleanup)
