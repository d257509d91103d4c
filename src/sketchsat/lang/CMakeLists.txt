sketchsat_room(lang absl::status absl::statusor absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set absl::inlined_vector)
sketchsat_optimize_less(sketchsat_lang HOT)
target_link_libraries(sketchsat_lang PRIVATE ${Iconv_LIBRARIES})
