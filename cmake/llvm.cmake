# Defines lanewise_llvm: the static libraries of LLVM 14 that the code generator needs.
find_program(LLVM_CONFIG NAMES llvm-config-14)
if(NOT LLVM_CONFIG)
  message(FATAL_ERROR "LLVM 14 was not found. On Debian 12: sudo apt-get install llvm-14-dev "
                      "zlib1g-dev libtinfo-dev. Elsewhere, set LLVM_CONFIG to its llvm-config.")
endif()

function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_libraries --link-static --libfiles x86codegen aarch64codegen irreader)

add_library(lanewise_llvm INTERFACE)
target_include_directories(lanewise_llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(lanewise_llvm INTERFACE ${llvm_libraries} z tinfo ${CMAKE_DL_LIBS})
# Numba, JAX and Triton bring other LLVMs into the same process, so none of this one may show.
list(TRANSFORM llvm_libraries REPLACE ".*/" "" OUTPUT_VARIABLE llvm_names)
list(JOIN llvm_names ":" llvm_names)
target_link_options(lanewise_llvm INTERFACE LINKER:--exclude-libs=${llvm_names})
