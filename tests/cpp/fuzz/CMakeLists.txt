add_executable(fuzzer fuzzer.cpp)
target_compile_definitions(fuzzer PRIVATE LANEWISE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(fuzzer PRIVATE lanewise_slim)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
