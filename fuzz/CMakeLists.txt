# Makes the libFuzzer program <name>_fuzz. The other arguments are what it links to.
function(sketchsat_fuzzer name)
  add_executable(${name}_fuzz ${name}_fuzz.cc)
  sketchsat_configure(${name}_fuzz)
  target_include_directories(${name}_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
endfunction()

sketchsat_fuzzer(program sketchsat_frontend sketchsat_interpret sketchsat_schedule)
sketchsat_fuzzer(rules sketchsat_rewrite)
sketchsat_fuzzer(sketch sketchsat_sketches)
sketchsat_fuzzer(npy sketchsat_runtime)
sketchsat_fuzzer(json sketchsat_extract)
sketchsat_fuzzer(differential sketchsat_search sketchsat_runtime)
target_sources(differential_fuzz PRIVATE
  ../tests/random/differential.cc ../tests/random/random_program.cc ../tests/random/random_sketch.cc)
