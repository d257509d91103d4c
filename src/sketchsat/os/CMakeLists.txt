sketchsat_room(os absl::base)
sketchsat_optimize_less(sketchsat_os COLD)
