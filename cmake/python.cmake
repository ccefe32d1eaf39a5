# The extension, and the sources from which the package builds its bridge to PyTorch.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS src/python/*.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN lanewise ${python_sources})
target_link_libraries(_core PRIVATE lanewise_core Python::NumPy)
target_compile_definitions(_core PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
target_link_options(_core PRIVATE LINKER:--exclude-libs=ALL)

install(TARGETS _core DESTINATION lanewise)
set(bridge lanewise/_bridge_source)
install(DIRECTORY src/bridge DESTINATION ${bridge})
install(FILES src/base/function_ref.hpp src/base/operand.hpp DESTINATION ${bridge}/base)
foreach(header dtype error export limits scalar)
  install(FILES include/lanewise/${header}.hpp DESTINATION ${bridge}/lanewise)
endforeach()
