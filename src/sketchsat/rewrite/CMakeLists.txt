sketchsat_room(rewrite sketchsat_cost sketchsat_extract sketchsat_frontend sketchsat_interpret sketchsat_schedule)

# The rule library is embedded as text, in the order in which it is listed and documented.
set(library_files "")
foreach(topic fusion movement views pairs sets arithmetic bits splitting scans positions interchange staging lowering erasure)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/library/${topic}.rules)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND library_files "      {\"${topic}.rules\", R\"rules(${text})rules\"},\n")
endforeach()
configure_file(library/library.cc.in library.cc @ONLY)
target_sources(sketchsat_rewrite PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/library.cc)
