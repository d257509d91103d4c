sketchsat_room(rewrite sketchsat_cost sketchsat_extract sketchsat_frontend sketchsat_interpret sketchsat_schedule)

# The rule library is embedded as text, in the order in which it is listed and documented.
set(topics fusion movement views pairs sets arithmetic bits splitting scans positions interchange
  staging lowering erasure)
list(TRANSFORM topics REPLACE ".+" "library/\\0.rules")
sketchsat_embed(library_files ${topics})
configure_file(library/library.cc.in library.cc @ONLY)
target_sources(sketchsat_rewrite PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/library.cc)
