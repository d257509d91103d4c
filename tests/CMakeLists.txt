find_package(GTest REQUIRED)

# Optimising the tests' own code would cost more time than it saves.
add_compile_options(-O0)
sketchsat_precompile(test_headers <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)

# Makes the test program <room>_test of the sources in tests/<room>. The other arguments are what it
# links to.
function(sketchsat_test room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${room}/*.cc)
  add_executable(${room}_test ${sources})
  sketchsat_configure(${room}_test)
  sketchsat_unite(${room}_test)
  target_precompile_headers(${room}_test REUSE_FROM test_headers)
  target_include_directories(${room}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${room}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  add_test(NAME ${room} COMMAND ${room}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

sketchsat_test(egraph sketchsat_egraph)
sketchsat_test(extract sketchsat_extract)
sketchsat_test(lang sketchsat_frontend sketchsat_interpret sketchsat_schedule)
target_sources(lang_test PRIVATE random/random_program.cc)
sketchsat_test(rewrite sketchsat_rewrite)
sketchsat_test(sketches sketchsat_sketches)
sketchsat_test(search sketchsat_search sketchsat_runtime)
sketchsat_test(codegen sketchsat_search sketchsat_runtime)
sketchsat_test(runtime sketchsat_search sketchsat_runtime)
sketchsat_test(api sketchsat_api sketchsat_runtime)
sketchsat_test(random sketchsat_search sketchsat_runtime)
sketchsat_test(opencl sketchsat_search sketchsat_runtime)
target_sources(opencl_test PRIVATE random/random_program.cc search/random_nest.cc search/searching.cc)

# The rest test the program and the package from outside.
function(sketchsat_has_pytest result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(SKETCHSAT_PYTHON python3 VALIDATOR sketchsat_has_pytest)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/([^/]+)/test_(.+)\\.py" "\\1/\\2" name ${script})
  # Without the Python, which ./dev test installs, these fail rather than go unnoticed.
  set(python ${SKETCHSAT_PYTHON})
  if(name MATCHES ^python/)
    if(NOT SKETCHSAT_PYTHON_PACKAGE)
      continue()
    endif()
    set(python ${Python_EXECUTABLE})
  endif()
  add_test(NAME ${name} COMMAND ${python} -B -m pytest ${script}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SKETCHSAT_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# Every test runs the verifiers of terms and of the loop IR.
get_directory_property(all_tests TESTS)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT SKETCHSAT_VERIFY=1)
