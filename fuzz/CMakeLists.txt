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

# These search, and hold the result against the interpreter.
add_library(fuzz_trials STATIC ../tests/random/differential.cc ../tests/random/oracle.cc
  ../tests/random/random_program.cc ../tests/random/random_sketch.cc ../tests/random/random_step.cc)
sketchsat_configure(fuzz_trials)
sketchsat_unite(fuzz_trials)
target_include_directories(fuzz_trials PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_trials PUBLIC sketchsat_api)
foreach(name differential strategy extern machine)
  sketchsat_fuzzer(${name} fuzz_trials)
endforeach()
