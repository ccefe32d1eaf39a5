# The C++ tests that need a GPU, as one program that needs no library but the driver's and NVRTC.
include(../headers.cmake)
find_package(GTest REQUIRED)
set(launcher ${PROJECT_SOURCE_DIR}/tests/cpp/launcher)
add_executable(gpu_tests EXCLUDE_FROM_ALL
  ../kernel_test.cpp ../program_test.cpp ${launcher}/conformance_test.cpp ${launcher}/context_test.cpp)
target_include_directories(gpu_tests SYSTEM PRIVATE ${CUDA_HEADERS})
target_compile_options(gpu_tests PRIVATE -O0 -Wno-dangling-else)
target_link_libraries(gpu_tests PRIVATE lanewise_slim GTest::gmock GTest::gtest_main)
target_link_options(gpu_tests PRIVATE -static-libstdc++ -static-libgcc -s)
build_by_folder(gpu_tests)
