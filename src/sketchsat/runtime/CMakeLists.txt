sketchsat_room(runtime sketchsat_codegen sketchsat_interpret absl::cleanup)
sketchsat_optimize_less(sketchsat_runtime WARM)

# The program that lists the OpenCL devices is kept inside the library.
add_executable(sketchsat_lister opencl/lister.c)
target_compile_options(sketchsat_lister PRIVATE -Wall -Wextra)
target_link_libraries(sketchsat_lister PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(sketchsat_lister PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/opencl/embed.cmake)
add_custom_command(OUTPUT lister.cc DEPENDS sketchsat_lister ${embed} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:sketchsat_lister> -DOUTPUT=lister.cc -P ${embed})
target_sources(sketchsat_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/lister.cc)

# So are the headers that let CUDA code run on the CPU.
sketchsat_embed(emulator_headers
  cuda/emulator/cuda_runtime.h cuda/emulator/cuda_fp16.h cuda/emulator/mma.h)
configure_file(cuda/emulator.cc.in emulator.cc @ONLY)
target_sources(sketchsat_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/emulator.cc)
