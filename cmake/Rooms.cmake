# The compiler settings that every target of the project shares.
function(sketchsat_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${SKETCHSAT_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

# Makes the library sketchsat_<room> of the sources below the current folder. The other arguments
# are what it links to.
function(sketchsat_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(NOT sources)
    add_library(sketchsat_${room} INTERFACE)
    target_link_libraries(sketchsat_${room} INTERFACE ${ARGN})
    return()
  endif()
  add_library(sketchsat_${room} STATIC ${sources})
  sketchsat_configure(sketchsat_${room})
  target_include_directories(sketchsat_${room} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_libraries(sketchsat_${room} PUBLIC ${ARGN})
endfunction()
