find_package(nlohmann_json REQUIRED)

sketchsat_room(api sketchsat_search sketchsat_runtime)
# This code runs once for each command, and -Og compiles it in three quarters of the time of -O1.
target_compile_options(sketchsat_api PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(sketchsat_api PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
