# The extension, its bridge to the PyTorch that is installed, if any, and the sources from which the
# package builds one for another.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS src/python/*.cpp src/takeover/*.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN lanewise ${python_sources})
build_by_folder(_core)
target_link_libraries(_core PRIVATE lanewise_core Python::NumPy)
target_compile_definitions(_core PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
target_link_options(_core PRIVATE LINKER:--exclude-libs=ALL)

install(TARGETS _core DESTINATION lanewise)
set(kept lanewise/_bridge_source)
install(DIRECTORY src/bridge DESTINATION ${kept}/src)
install(FILES src/base/function_ref.hpp src/base/operand.hpp src/base/place.hpp
        DESTINATION ${kept}/src/base)
foreach(header config dtype error export scalar)
  install(FILES include/lanewise/${header}.hpp DESTINATION ${kept}/include/lanewise)
endforeach()

set(builder ${PROJECT_SOURCE_DIR}/python/lanewise/_torch/building.py)
execute_process(COMMAND ${Python_EXECUTABLE} -P ${builder} name ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE bridge_name OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(bridge_name)
  # Its name holds a digest of its sources, so it is never stale.
  file(GLOB bridge_sources src/bridge/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builder} ${bridge_sources})
  set(library ${PROJECT_BINARY_DIR}/bridges/${bridge_name})
  add_custom_command(OUTPUT ${library}
    COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
            ${Python_EXECUTABLE} -P ${builder} build ${PROJECT_SOURCE_DIR} ${library}
    COMMENT "Building the bridge to PyTorch" VERBATIM)
  add_custom_target(bridge DEPENDS ${library})
  install(FILES ${library} DESTINATION lanewise/_bridges)
else()
  add_custom_target(bridge)
endif()
# One target, so that the two are built side by side.
add_custom_target(package)
add_dependencies(package bridge _core)
