# The libraries for C++ programs, and their CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(add_shared_library target exported parts)
  add_library(${target} SHARED $<TARGET_OBJECTS:lanewise_common> $<TARGET_OBJECTS:${parts}>)
  add_library(lanewise::${exported} ALIAS ${target})
  target_link_libraries(${target} PRIVATE lanewise_options Threads::Threads ${ARGN})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} INTERFACE cxx_std_20)
  # The pool's threads run its code for the life of the process, so it is never unloaded.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS ${target} EXPORT lanewise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

if(LANEWISE_LLVM)
  add_shared_library(lanewise lanewise lanewise_core lanewise_llvm)
endif()
# The same interface, with kernels from bundles alone.
add_shared_library(lanewise_runtime runtime lanewise_slim)

# The binder alone, for a project that brings its own driver and owner.
add_library(lanewise_binder STATIC
  src/binder/preflight.cpp src/binder/steps.cpp src/binder/submit.cpp src/runtime/status.cpp)
target_include_directories(lanewise_binder
  PRIVATE src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lanewise_binder PRIVATE $<BUILD_INTERFACE:lanewise_options>)
target_compile_features(lanewise_binder INTERFACE cxx_std_20)
set_target_properties(lanewise_binder PROPERTIES EXPORT_NAME binder)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(TARGETS lanewise_binder EXPORT lanewise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/lanewise TYPE INCLUDE)
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewiseConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(lanewiseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake DESTINATION ${package_folder})
