find_package(benchmark REQUIRED)

add_executable(engine_bench micro.cc)
sketchsat_configure(engine_bench)
target_include_directories(engine_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(engine_bench PRIVATE sketchsat_extract benchmark::benchmark_main)
