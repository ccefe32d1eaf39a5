include(headers.cmake)

# The fake driver and the fake NVRTC, as <folder>/libcuda.so.1. Kernels are built with `flags`.
function(add_fake folder flags)
  file(GLOB sources CONFIGURE_DEPENDS fake/*.cpp)
  add_library(${folder} SHARED ${sources})
  target_include_directories(${folder} SYSTEM PRIVATE ${CUDA_HEADERS})
  target_compile_definitions(${folder} PRIVATE
    FAKE_COMPILER="${CMAKE_CXX_COMPILER}" FAKE_FLAGS="${flags}"
    FAKE_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/fake" FAKE_KERNELS="${CMAKE_CURRENT_BINARY_DIR}/kernels")
  target_link_libraries(${folder} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
  target_compile_options(${folder} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set_target_properties(${folder} PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()
# A misaligned vector would stop a GPU.
add_fake(fake_for_python "-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error")
add_fake(fake_sanitized "-fsanitize=address,undefined -fno-sanitize-recover=all" lanewise_options)

find_package(GTest REQUIRED)
add_executable(cuda_tests header_test.cpp kernel_test.cpp program_test.cpp)
target_include_directories(cuda_tests SYSTEM PRIVATE ${CUDA_HEADERS})
target_link_libraries(cuda_tests PRIVATE lanewise_slim GTest::gmock GTest::gtest_main)
build_by_folder(cuda_tests)

# What gives a PyTorch a device named "cuda" over the fake driver, as <folder>/stand_in.so.
function(add_stand_in target environment folder)
  file(GLOB torch ${PROJECT_SOURCE_DIR}/${environment}/lib/*/site-packages/torch)
  add_library(${target} MODULE EXCLUDE_FROM_ALL stand_in/device.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDA_HEADERS} ${torch}/include)
  target_link_directories(${target} PRIVATE ${torch}/lib)
  target_link_libraries(${target} PRIVATE fake_for_python c10 torch_cpu torch_python)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME stand_in
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()
add_stand_in(stand_in .venv .)
add_stand_in(stand_in_for_kit build/gpu-host for_kit)
