include(GNUInstallDirs)

# The compiler settings that every target of the project shares.
function(sketchsat_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${SKETCHSAT_WERROR}>:-Werror>)
  # So that a host can link the libraries into a shared one. Programs get the same flags, rather
  # than CMake's for them, since they share the precompiled header.
  target_compile_options(${target} PRIVATE -fPIC -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE OFF)
endfunction()

# Makes a target that holds nothing but a precompiled header, of the libraries' headers that most
# sources include and of the other arguments. Parsing those is a third of the time of a build.
function(sketchsat_precompile target)
  set(empty ${PROJECT_BINARY_DIR}/empty.cc)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  add_library(${target} OBJECT ${empty})
  sketchsat_configure(${target})
  target_link_libraries(${target} PRIVATE absl::statusor)
  # Or Clang refuses the header when ccache restores it.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <functional> <map> <memory> <numeric> <optional> <set>
    <span> <string> <variant> <vector>
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
    <absl/functional/function_ref.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> <absl/strings/str_join.h>
    ${ARGN})
endfunction()

# Compiles the target's sources as one file, so that their headers are parsed and their templates
# instantiated once. Private names must therefore differ within a room.
function(sketchsat_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SKETCHSAT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Spends less on optimizing a target in a release, since most of a first build goes to that, and
# most of gcc's share to inlining. HOT is for the inner loops of a search, WARM for code that runs for
# a millisecond or so, and COLD for code that runs once for each command.
function(sketchsat_optimize_less target how)
  set(HOT $<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions>)
  set(WARM -O1 $<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions-called-once>)
  set(COLD -Og)
  set(options "$<$<CONFIG:Release>:${${how}}>")
  target_compile_options(${target} PRIVATE "${options}")
  # Compilers refuse a header that was precompiled at another level.
  if(NOT how STREQUAL HOT)
    if(NOT TARGET sketchsat_headers_${how})
      sketchsat_precompile(sketchsat_headers_${how})
      target_compile_options(sketchsat_headers_${how} PRIVATE "${options}")
    endif()
    target_precompile_headers(${target} REUSE_FROM sketchsat_headers_${how})
  endif()
endfunction()

# Makes the library sketchsat_<room> of the sources below the current folder. The other arguments
# are what it links to.
function(sketchsat_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(NOT TARGET sketchsat_headers)
    sketchsat_precompile(sketchsat_headers)
  endif()
  add_library(sketchsat_${room} STATIC ${sources})
  sketchsat_configure(sketchsat_${room})
  sketchsat_unite(sketchsat_${room})
  target_precompile_headers(sketchsat_${room} REUSE_FROM sketchsat_headers)
  target_include_directories(sketchsat_${room} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(sketchsat_${room} PUBLIC ${ARGN})
endfunction()

# Sets `variable` to C++ initializers of a Source for each of the files, below the current folder.
# A change to one configures the build again.
function(sketchsat_embed variable)
  set(sources "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    get_filename_component(name ${file} NAME)
    string(APPEND sources "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(${variable} "${sources}" PARENT_SCOPE)
endfunction()

# Links the optimizer into a shared library, which exports none of it.
function(sketchsat_link_into_shared target)
  target_link_options(${target} PRIVATE -Wl,--as-needed -Wl,--exclude-libs,ALL)
  if(NOT sketchsat_shared_abseil)
    target_link_libraries(${target} PRIVATE sketchsat_api)
    return()
  endif()
  # The rooms' targets would bring Abseil's archives, which need not be position-independent.
  find_package(TBB REQUIRED)
  list(REVERSE sketchsat_rooms)
  list(TRANSFORM sketchsat_rooms REPLACE ".+" "$<TARGET_FILE:sketchsat_\\0>" OUTPUT_VARIABLE files)
  target_link_libraries(${target} PRIVATE
    ${files} ${sketchsat_shared_abseil} TBB::tbb ${Iconv_LIBRARIES})
  target_include_directories(${target} PRIVATE
    $<TARGET_PROPERTY:sketchsat_api,INTERFACE_INCLUDE_DIRECTORIES>)
  add_dependencies(${target} sketchsat_api)
endfunction()
