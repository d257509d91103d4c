# sketchsat_add_kernel(<target> PROGRAM <file> [SKETCHES <file>...] [RULES <file>...]
#                      [ENTRY <def>] [NAME <function>] [PARAMS <name=value>...]
#                      [SIZES <name=value>...] [STRIDED <array>...] [IN_PLACE <parameter>...]
#                      [AUTO] [MACHINE <name or file>] [OPENCL | CUDA] [COMPILE_OPTIONS <flag>...])
#
# Makes a static library of the generated function. What links to it includes "<target>.h".
# COMPILE_OPTIONS stand in for -O3 -march=native, for code that must run on another machine.
# CUDA is compiled for CMAKE_CUDA_ARCHITECTURES, by default with -O3.
function(sketchsat_add_kernel target)
  cmake_parse_arguments(PARSE_ARGV 1 kernel "AUTO;OPENCL;CUDA" "PROGRAM;ENTRY;NAME;MACHINE"
    "SKETCHES;RULES;PARAMS;SIZES;STRIDED;IN_PLACE;COMPILE_OPTIONS")
  if(NOT kernel_PROGRAM OR kernel_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: sketchsat_add_kernel(<target> PROGRAM <file> [SKETCHES <file>...] ...)")
  endif()
  if(kernel_OPENCL AND kernel_CUDA)
    message(FATAL_ERROR "sketchsat_add_kernel takes OPENCL or CUDA, not both")
  elseif(kernel_CUDA AND NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "sketchsat_add_kernel is to make CUDA: add CUDA to the project's LANGUAGES")
  elseif(NOT kernel_CUDA AND NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "sketchsat_add_kernel makes C: add C to the project's LANGUAGES")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.sketchsat)
  set(stem ${folder}/${target})
  set(arguments ${kernel_PROGRAM} ${kernel_SKETCHES})
  if(kernel_AUTO)
    list(APPEND arguments --auto)
  endif()
  set(threads_check)
  if(NOT kernel_OPENCL AND NOT kernel_CUDA)
    find_package(OpenMP QUIET COMPONENTS C)
    if(NOT TARGET OpenMP::OpenMP_C)
      list(APPEND arguments --cores 1)
      set(threads_check COMMAND ${CMAKE_COMMAND} -DFILE=${stem}.c
        -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RefuseThreads.cmake)
    endif()
    # The processor that builds says nothing of the one that will run.
    if(CMAKE_CROSSCOMPILING AND NOT kernel_MACHINE)
      set(kernel_MACHINE neon)
      if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86|AMD64|amd64|i.86")
        set(kernel_MACHINE avx2)
      endif()
    endif()
  endif()
  set(keywords RULES ENTRY NAME PARAMS SIZES STRIDED IN_PLACE MACHINE)
  set(flags --rules --entry --name --param --size --strided --in-place --machine)
  foreach(keyword flag IN ZIP_LISTS keywords flags)
    foreach(value IN LISTS kernel_${keyword})
      list(APPEND arguments ${flag} ${value})
    endforeach()
  endforeach()
  set(inputs)
  list(FILTER kernel_MACHINE INCLUDE REGEX "\\.json$")
  foreach(input IN LISTS kernel_PROGRAM kernel_SKETCHES kernel_RULES kernel_MACHINE)
    cmake_path(ABSOLUTE_PATH input)
    list(APPEND inputs ${input})
  endforeach()
  # The headers of externs are copied into the code.
  foreach(rules IN LISTS kernel_RULES)
    cmake_path(ABSOLUTE_PATH rules)
    cmake_path(GET rules PARENT_PATH beside)
    if(EXISTS ${rules})
      file(STRINGS ${rules} externs REGEX "^[ \t]*extern[ \t]*\"" ENCODING UTF-8)
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rules})
      foreach(line IN LISTS externs)
        if(line MATCHES "^[ \t]*extern[ \t]*\"([^\"]+)\"")
          cmake_path(ABSOLUTE_PATH CMAKE_MATCH_1 BASE_DIRECTORY ${beside} OUTPUT_VARIABLE header)
          list(APPEND inputs ${header})
        endif()
      endforeach()
    endif()
  endforeach()
  set(suffix c)
  if(kernel_OPENCL)
    list(APPEND arguments --target opencl)
  elseif(kernel_CUDA)
    list(APPEND arguments --target cuda)
    set(suffix cu)
  endif()

  add_custom_command(OUTPUT ${stem}.${suffix} ${stem}.h
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND sketchsat::program opt ${arguments} -o ${stem}.${suffix}
    COMMAND sketchsat::program opt ${arguments} --emit header -o ${stem}.h
    ${threads_check}
    DEPENDS sketchsat::program ${inputs}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Optimizing ${kernel_PROGRAM}" VERBATIM)

  add_library(${target} STATIC ${stem}.${suffix} ${stem}.h)
  target_include_directories(${target} PUBLIC ${folder})
  if(kernel_CUDA)
    if(NOT kernel_COMPILE_OPTIONS)
      set(kernel_COMPILE_OPTIONS -O3)
    endif()
    target_compile_options(${target} PRIVATE ${kernel_COMPILE_OPTIONS})
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
    # For a caller that has streams and device arrays.
    target_include_directories(${target} SYSTEM INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    return()
  endif()
  # Strict ISO C would keep the compiler from fusing multiplies and adds.
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS ON POSITION_INDEPENDENT_CODE ON)
  if(NOT kernel_COMPILE_OPTIONS AND CMAKE_CROSSCOMPILING)
    set(kernel_COMPILE_OPTIONS -O3)
  elseif(NOT kernel_COMPILE_OPTIONS)
    set(kernel_COMPILE_OPTIONS -O3 -march=native)
  endif()
  target_compile_options(${target} PRIVATE ${kernel_COMPILE_OPTIONS})
  # The code refuses -ffast-math. A source's own options come after all that the host has set.
  set_property(SOURCE ${stem}.c PROPERTY COMPILE_OPTIONS -fno-fast-math)
  if(CMAKE_C_COMPILER_ID MATCHES Clang) # which warns when that undoes an earlier flag
    target_compile_options(${target} PRIVATE -Wno-unknown-warning-option -Wno-overriding-t-option)
  endif()
  if(kernel_OPENCL)
    find_package(OpenCL REQUIRED)
    find_package(Threads REQUIRED)
    target_link_libraries(${target} PUBLIC OpenCL::OpenCL Threads::Threads m)
  else()
    target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C> m)
  endif()
endfunction()
