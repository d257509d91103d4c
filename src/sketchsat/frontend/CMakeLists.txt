find_package(Boost CONFIG REQUIRED)

sketchsat_room(frontend sketchsat_lang)
target_link_libraries(sketchsat_frontend PRIVATE $<BUILD_INTERFACE:Boost::headers>)
