find_package(Boost CONFIG REQUIRED)

sketchsat_room(frontend sketchsat_lang)
sketchsat_optimize_less(sketchsat_frontend WARM)
target_link_libraries(sketchsat_frontend PRIVATE $<BUILD_INTERFACE:Boost::headers>)
