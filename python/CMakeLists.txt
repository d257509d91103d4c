# The native module of the Python package. pip builds this through pyproject.toml. In any other
# build, the package can be imported from the folder python/ of the build.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(sketchsat_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
sketchsat_configure(sketchsat_python)
sketchsat_unite(sketchsat_python)
sketchsat_optimize_less(sketchsat_python HOT)
sketchsat_link_into_shared(sketchsat_python)
target_include_directories(sketchsat_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sketchsat_python PRIVATE SKETCHSAT_VERSION="${PROJECT_VERSION}")
set(package ${CMAKE_CURRENT_BINARY_DIR}/sketchsat)
set_target_properties(sketchsat_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS sketchsat_python DESTINATION sketchsat)
  install(TARGETS sketchsat DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sketchsat sketchsat/*)
  list(REMOVE_ITEM entries __pycache__)
  file(MAKE_DIRECTORY ${package})
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sketchsat/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endif()
