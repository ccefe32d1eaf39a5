file(GLOB packaged ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/nvidia/cu13/include)
find_path(CUDA_HEADERS nvrtc.h HINTS ${packaged} $ENV{CUDA_HOME}/include /usr/local/cuda/include
          REQUIRED)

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

# What gives PyTorch's CPU build a device named "cuda".
file(GLOB torch_folder ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/torch)
add_library(stand_in MODULE EXCLUDE_FROM_ALL stand_in/device.cpp)
target_include_directories(stand_in SYSTEM PRIVATE ${CUDA_HEADERS} ${torch_folder}/include)
target_link_directories(stand_in PRIVATE ${torch_folder}/lib)
target_link_libraries(stand_in PRIVATE fake_for_python c10 torch_cpu torch_python)
set_target_properties(stand_in PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
