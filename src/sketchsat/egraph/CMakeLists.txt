find_package(TBB REQUIRED)

sketchsat_room(egraph absl::status absl::statusor absl::strings absl::str_format absl::flat_hash_map
  absl::flat_hash_set absl::inlined_vector absl::function_ref)
target_link_libraries(sketchsat_egraph PRIVATE sketchsat_os TBB::tbb)
