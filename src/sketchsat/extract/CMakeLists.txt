find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

sketchsat_room(extract sketchsat_egraph)
target_link_libraries(sketchsat_extract PRIVATE
  $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
