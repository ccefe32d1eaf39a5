# The model and the fakes have no sanitizers, so that Python can load them too.
function(add_stand_in name type file folder)
  add_library(${name} ${type} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -Wall -Wextra -ffp-contract=off
    $<$<BOOL:${LANEWISE_WERROR}>:-Werror> $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${folder}
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET default POSITION_INDEPENDENT_CODE ON)
endfunction()

file(GLOB model_sources CONFIGURE_DEPENDS model/*.cpp)
add_stand_in(ascend_model SHARED ascend_model model ${model_sources})
target_compile_options(ascend_model PRIVATE -O2)
target_compile_definitions(ascend_model PRIVATE
  MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/model" MODEL_COMPILER="${CMAKE_CXX_COMPILER}")

# A fake CANN 9.0, for ASCEND_HOME_PATH to name this folder, with 8.5 and 8.0 in folders of their own.
# `fake_cann` builds them all.
add_stand_in(fake_acl_common OBJECT acl_common . fake/acl.cpp fake/captures.cpp fake/kernels.cpp fake/memory.cpp
             fake/order.cpp fake/streams.cpp)
function(add_fake_cann suffix release folder)
  add_stand_in(fake_acl${suffix} SHARED acl_rt ${folder} fake/release.cpp)
  add_stand_in(fake_aclrtc${suffix} SHARED acl_rtc ${folder} fake/rtc.cpp)
  target_compile_definitions(fake_acl${suffix} PRIVATE FAKE_RELEASE=${release})
  target_link_libraries(fake_acl${suffix} PRIVATE fake_acl_common ascend_model)
  target_link_libraries(fake_aclrtc${suffix} PRIVATE ascend_model fake_acl${suffix})
endfunction()
add_fake_cann("" 90 lib64)
add_fake_cann(_85 85 8.5/lib64)
add_stand_in(old_acl SHARED acl_rt old/lib64 fake/release.cpp)
target_compile_definitions(old_acl PRIVATE FAKE_RELEASE=80)
add_custom_target(fake_cann DEPENDS fake_aclrtc fake_aclrtc_85 old_acl)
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
add_test(NAME ascend_8.5_rules COMMAND ascend_tests --gtest_brief=1 --gtest_filter=*AclRules*)
add_test(NAME ascend_8.5_conformance
         COMMAND launcher_tests --gtest_brief=1 --gtest_filter=Ascend*-*Fault*)
# GCC 12's leak check can misread the thread-local storage of a library that was loaded late, and crash.
set(environment LANEWISE_CACHE_BYTES=0 ASAN_OPTIONS=intercept_tls_get_addr=0)
set_tests_properties(ascend_tests ascend_conformance ascend_refusing_every_query PROPERTIES
  LABELS ascend ENVIRONMENT "${environment};ASCEND_HOME_PATH=${CMAKE_CURRENT_BINARY_DIR}")
set_tests_properties(ascend_8.5_rules ascend_8.5_conformance PROPERTIES
  LABELS ascend ENVIRONMENT "${environment};ASCEND_HOME_PATH=${CMAKE_CURRENT_BINARY_DIR}/8.5")
