find_package(nlohmann_json REQUIRED)

sketchsat_room(api sketchsat_search sketchsat_runtime)
sketchsat_optimize_less(sketchsat_api COLD)
target_link_libraries(sketchsat_api PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
