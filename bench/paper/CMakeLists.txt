add_executable(paper_bench lambda.cc main.cc)
sketchsat_configure(paper_bench)
target_include_directories(paper_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(paper_bench PRIVATE sketchsat_search)
