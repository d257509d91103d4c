# Fails if the generated FILE has threads, which would silently be one without OpenMP.
file(STRINGS ${FILE} threads REGEX "#pragma omp parallel")
if(threads)
  file(REMOVE ${FILE})
  message(FATAL_ERROR "The kernel has a mapPar, and no OpenMP was found for the C compiler.")
endif()
