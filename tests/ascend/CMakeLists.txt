# The model and the fakes have no sanitizers, so that Python can load them too.
function(add_stand_in name file folder)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -Wall -Wextra -ffp-contract=off
    $<$<BOOL:${LANEWISE_WERROR}>:-Werror> $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${folder}
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET default)
endfunction()

file(GLOB model_sources CONFIGURE_DEPENDS model/*.cpp)
add_stand_in(ascend_model ascend_model model ${model_sources})
target_compile_options(ascend_model PRIVATE -O2)
target_compile_definitions(ascend_model PRIVATE
  MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/model" MODEL_COMPILER="${CMAKE_CXX_COMPILER}")

# A fake CANN, for ASCEND_HOME_PATH to name this folder. `fake_cann` builds all of it.
add_stand_in(fake_acl acl_rt lib64 fake/acl.cpp fake/captures.cpp fake/kernels.cpp fake/memory.cpp
             fake/order.cpp fake/release.cpp fake/streams.cpp)
add_stand_in(fake_aclrtc acl_rtc lib64 fake/rtc.cpp)
add_stand_in(old_acl acl_rt old/lib64 fake/release.cpp)
target_compile_definitions(old_acl PRIVATE FAKE_OLD_RELEASE)
target_link_libraries(fake_acl PRIVATE ascend_model)
target_link_libraries(fake_aclrtc PRIVATE ascend_model fake_acl)
add_custom_target(fake_cann DEPENDS fake_acl fake_aclrtc old_acl)
add_subdirectory(stand_in)

find_package(GTest REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(ascend_tests ${test_sources})
target_link_libraries(ascend_tests PRIVATE lanewise_slim ascend_model GTest::gmock GTest::gtest_main)
build_by_folder(ascend_tests)
add_dependencies(ascend_tests fake_cann)

add_test(NAME ascend_tests COMMAND ascend_tests --gtest_brief=1)
add_test(NAME ascend_conformance COMMAND launcher_tests --gtest_brief=1 --gtest_filter=Ascend*)
add_test(NAME ascend_refusing_every_query
         COMMAND ${CMAKE_COMMAND} -E env FAKE_ASCEND_QUERIES=any $<TARGET_FILE:launcher_tests>
                 --gtest_brief=1 --gtest_filter=Ascend*Captur*:Ascend*Fault*)
# GCC 12's leak check can misread the thread-local storage of a library that was loaded late, and crash.
set(environment ASCEND_HOME_PATH=${CMAKE_CURRENT_BINARY_DIR} LANEWISE_CACHE_BYTES=0
                ASAN_OPTIONS=intercept_tls_get_addr=0)
set_tests_properties(ascend_tests ascend_conformance ascend_refusing_every_query PROPERTIES
  LABELS ascend ENVIRONMENT "${environment}")
