# The shared library for C++ programs, and its CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(lanewise SHARED $<TARGET_OBJECTS:lanewise_core>)
add_library(lanewise::lanewise ALIAS lanewise)
target_link_libraries(lanewise PRIVATE lanewise_options lanewise_llvm Threads::Threads)
target_include_directories(lanewise INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lanewise INTERFACE cxx_std_20)
# The pool's threads run its code for the life of the process, so it is never unloaded.
target_link_options(lanewise PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(lanewise PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The binder alone, for a project that brings its own driver and owner.
add_library(lanewise_binder STATIC
  src/binder/preflight.cpp src/binder/steps.cpp src/binder/submit.cpp src/runtime/status.cpp)
target_include_directories(lanewise_binder
  PRIVATE src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lanewise_binder PRIVATE $<BUILD_INTERFACE:lanewise_options>)
target_compile_features(lanewise_binder INTERFACE cxx_std_20)
set_target_properties(lanewise_binder PROPERTIES EXPORT_NAME binder)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(TARGETS lanewise lanewise_binder EXPORT lanewise
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/lanewise TYPE INCLUDE)
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewiseConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(lanewiseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake DESTINATION ${package_folder})
