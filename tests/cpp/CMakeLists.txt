find_package(GTest REQUIRED)

add_executable(unit_tests
  api_test.cpp cache_test.cpp containers_test.cpp drawn_graph_test.cpp fuse_test.cpp
  fusion_rules_test.cpp graph_test.cpp hoist_test.cpp ir_test.cpp kernel_test.cpp layout_test.cpp
  plan_test.cpp rows_test.cpp runtime_test.cpp schedule_test.cpp store_test.cpp sweep_test.cpp
  view_test.cpp)
target_compile_definitions(unit_tests PRIVATE LANEWISE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
# Apart, so that they can be built with ThreadSanitizer too.
add_executable(launcher_tests
  launcher/conformance_test.cpp launcher/context_test.cpp launcher/program_test.cpp
  launcher/scheduler_test.cpp launcher/stress_test.cpp)
# An `if` with no braces around an assertion is what it seems.
target_compile_options(launcher_tests PRIVATE -Wno-dangling-else)
# Apart, because it replaces the global allocator.
add_executable(allocation_test allocation_test.cpp)
target_link_options(allocation_test PRIVATE
  LINKER:--wrap=aligned_alloc,--wrap=calloc,--wrap=malloc,--wrap=mmap,--wrap=pthread_create)

target_precompile_headers(lanewise_common PRIVATE
  <algorithm> <array> <atomic> <chrono> <cmath> <functional> <map> <memory> <mutex> <optional>
  <span> <stdexcept> <string> <unordered_map> <vector>)
build_by_folder(unit_tests)
build_by_folder(launcher_tests)

# Those that need a GPU or the fake driver are run by tests/cuda/prove.py, and those for Ascend by
# tests/ascend.
foreach(test unit_tests launcher_tests allocation_test)
  target_link_libraries(${test} PRIVATE lanewise_core GTest::gmock GTest::gtest_main)
  add_test(NAME ${test} COMMAND ${test} --gtest_brief=1 --gtest_filter=-Cuda*:Ascend*)
  # More threads than most machines that run the tests have cores.
  set_tests_properties(${test} PROPERTIES ENVIRONMENT LANEWISE_NUM_THREADS=4)
endforeach()

add_executable(binder_test launcher/binder_test.cpp)
target_link_libraries(binder_test
  PRIVATE lanewise_binder lanewise_options GTest::gmock GTest::gtest_main)
add_test(NAME binder_test COMMAND binder_test --gtest_brief=1)

add_test(NAME the_scheduler_is_freestanding
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -ffreestanding -fno-exceptions -fno-rtti
                 -fno-stack-protector -nostdlib -shared -fPIC -Wl,--no-undefined
                 -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
                 ${CMAKE_CURRENT_SOURCE_DIR}/launcher/freestanding.cpp -o freestanding.so)
add_test(NAME branching_does_not_compile
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                 ${CMAKE_CURRENT_SOURCE_DIR}/branching.cpp)
set_tests_properties(branching_does_not_compile PROPERTIES
                     PASS_REGULAR_EXPRESSION "static.assert.*use lanewise::where")
