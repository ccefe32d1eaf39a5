# The scheduler as a library for Ascend's AICPU, which the core embeds. Without a compiler for AArch64
# it is empty, and programs use the ordered kind of submit.
set(aicpu ${PROJECT_BINARY_DIR}/aicpu.so)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(AICPU_COMPILER ${CMAKE_CXX_COMPILER})
else()
  find_program(AICPU_COMPILER aarch64-linux-gnu-g++)
endif()
if(AICPU_COMPILER)
  file(GLOB aicpu_headers src/binder/*.hpp src/binder/ascend/*.hpp)
  # The device tells libraries apart by their first bytes, which the build id is among.
  add_custom_command(OUTPUT ${aicpu} DEPENDS src/binder/ascend/aicpu.cpp ${aicpu_headers}
    COMMAND ${AICPU_COMPILER} -std=c++20 -O2 -Wall -ffreestanding -fno-exceptions -fno-rtti
            -fno-stack-protector -mno-outline-atomics -fvisibility=hidden -fPIC -shared -nostdlib -s
            -Wl,--no-undefined,--build-id,-z,max-page-size=4096 -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/binder/ascend/aicpu.cpp -o ${aicpu}
    COMMENT "Building the scheduler for the AICPU" VERBATIM)
else()
  file(CONFIGURE OUTPUT ${aicpu} CONTENT "")
endif()
set_source_files_properties(src/binder/ascend/library.cpp PROPERTIES
  COMPILE_DEFINITIONS LANEWISE_AICPU="${aicpu}" OBJECT_DEPENDS ${aicpu})
