cmake_minimum_required(VERSION 3.25)
project(lanewise VERSION 0.1.0 LANGUAGES CXX)

option(LANEWISE_TESTS "Build the C++ tests" OFF)
option(LANEWISE_WERROR "Make warnings errors" OFF)
set(LANEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Lanewise runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/llvm.cmake)
find_package(Threads REQUIRED)

# What the project's own code is built with. The interpreter defines the IR's meaning, so the
# compiler must not fuse its arithmetic.
add_library(lanewise_options INTERFACE)
target_compile_options(lanewise_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -ffp-contract=off
  -ffunction-sections -fdata-sections $<$<BOOL:${LANEWISE_WERROR}>:-Werror>)
target_link_options(lanewise_options INTERFACE LINKER:--gc-sections LINKER:--as-needed)
if(LANEWISE_SANITIZE)
  set(sanitize -fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(lanewise_options INTERFACE ${sanitize} -D_GLIBCXX_ASSERTIONS)
  target_link_options(lanewise_options INTERFACE ${sanitize})
endif()

# Everything but the bindings. The shared library, the extension and the tests each link it.
set(layers base ir ops plan codegen runtime binder engine api)
list(TRANSFORM layers REPLACE "(.+)" "src/\\1/*.cpp")
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${layers})
add_library(lanewise_core STATIC ${core_sources})
target_include_directories(lanewise_core PUBLIC include src)
target_link_libraries(lanewise_core PUBLIC lanewise_options PRIVATE lanewise_llvm Threads::Threads)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
include(cmake/library.cmake)
if(SKBUILD)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
  include(cmake/python.cmake)
endif()
if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
