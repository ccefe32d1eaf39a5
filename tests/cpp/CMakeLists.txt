find_package(GTest REQUIRED)

add_executable(unit_tests
  api_test.cpp cache_test.cpp ir_test.cpp kernel_test.cpp layout_test.cpp plan_test.cpp
  runtime_test.cpp)
# Apart, because it replaces the global allocator.
add_executable(allocation_test allocation_test.cpp)
target_link_options(allocation_test PRIVATE LINKER:--wrap=aligned_alloc)

foreach(test unit_tests allocation_test)
  target_link_libraries(${test} PRIVATE lanewise_core GTest::gmock GTest::gtest_main)
  add_test(NAME ${test} COMMAND ${test} --gtest_brief=1)
  # More threads than most machines that run the tests have cores.
  set_tests_properties(${test} PROPERTIES ENVIRONMENT LANEWISE_NUM_THREADS=4)
endforeach()

add_test(NAME branching_does_not_compile
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                 ${CMAKE_CURRENT_SOURCE_DIR}/branching.cpp)
set_tests_properties(branching_does_not_compile PROPERTIES
                     PASS_REGULAR_EXPRESSION "static.assert.*use lanewise::where")
