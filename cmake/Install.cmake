# What `cmake --install` and CPack install. An installed header is promised for good.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sketchsat)

set(libraries sketchsat_api sketchsat_extract)
foreach(room os egraph lang frontend interpret schedule cost rewrite sketches search codegen runtime)
  set_target_properties(sketchsat_${room} PROPERTIES EXPORT_NAME internal_${room})
  list(APPEND libraries sketchsat_${room})
endforeach()
install(TARGETS sketchsat sketchsat_c EXPORT sketchsatTargets)
install(TARGETS ${libraries} EXPORT sketchsatLibraries)
install(EXPORT sketchsatTargets NAMESPACE sketchsat:: DESTINATION ${package_folder})
install(EXPORT sketchsatLibraries NAMESPACE sketchsat:: DESTINATION ${package_folder})

get_target_property(abseil_headers absl::config INTERFACE_INCLUDE_DIRECTORIES)
find_file(ABSEIL_OPTIONS absl/base/options.h HINTS ${abseil_headers} REQUIRED)
file(STRINGS ${ABSEIL_OPTIONS} abseil_namespace REGEX "^#define ABSL_OPTION_INLINE_NAMESPACE_NAME ")
string(REGEX REPLACE ".* " "" abseil_namespace "${abseil_namespace}")
configure_file(cmake/same_abseil.cc.in package/same_abseil.cc @ONLY)
configure_file(cmake/sketchsatConfig.cmake.in package/sketchsatConfig.cmake @ONLY)
# A release keeps the promises of all before it, and a kernel may be for any processor.
write_basic_package_version_file(package/sketchsatConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES cmake/AddKernel.cmake cmake/RefuseThreads.cmake DESTINATION ${package_folder})

foreach(header
    sketchsat builder c machine optimization runner interpret/tensor runtime/types
    lang/op lang/program lang/size lang/source lang/term lang/type
    egraph/analysis egraph/dump egraph/egraph egraph/explain egraph/limits egraph/node egraph/rule
    egraph/runner extract/dag extract/extract extract/serialized extract/sketch)
  get_filename_component(folder sketchsat/${header} DIRECTORY)
  install(FILES src/sketchsat/${header}.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
endforeach()

install(CODE "set(PROGRAM \"$<TARGET_FILE:sketchsat>\")
  set(PAGE \"${PROJECT_BINARY_DIR}/sketchsat.1\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake\")")
install(FILES ${PROJECT_BINARY_DIR}/sketchsat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Sketchsat authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Optimizer for array programs, guided by sketches of their loops")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Turns an array program and a sketch of the wanted loops into fast C, OpenCL or CUDA.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libabsl-dev, libtbb-dev, ocl-icd-opencl-dev, pocl-opencl-icd")
set(CPACK_STRIP_FILES ON)
include(CPack)
