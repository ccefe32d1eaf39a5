# Defines lanewise_llvm: the static libraries of LLVM that the code generator needs. Only the
# compiler's one file sees them, so a change of LLVM rebuilds that file alone.
if(NOT "$ENV{LLVM_CONFIG}" STREQUAL "")
  set(LLVM_CONFIG $ENV{LLVM_CONFIG})
endif()
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env LLVM_CONFIG=${LLVM_CONFIG} ${PROJECT_SOURCE_DIR}/tools/find-llvm
  OUTPUT_VARIABLE llvm_config OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE llvm_error)
if(NOT llvm_config)
  message(FATAL_ERROR "${llvm_error}")
endif()

function(ask_llvm variable)
  execute_process(COMMAND ${llvm_config} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_version --version)
ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_folder --libdir)
ask_llvm(llvm_libraries --link-static --libfiles x86codegen aarch64codegen irreader)
ask_llvm(llvm_needs --link-static --system-libs)
message(STATUS "Found LLVM ${llvm_version}: ${llvm_config}")

add_library(lanewise_llvm INTERFACE)
target_include_directories(lanewise_llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(lanewise_llvm INTERFACE ${llvm_libraries} ${CMAKE_DL_LIBS})

# LLVM lists Z3 and libxml2 too, which only its other parts use.
foreach(name z zstd tinfo)
  if(llvm_needs MATCHES "(-l|/lib)${name}(\\.|;|$)")
    find_library(llvm_${name} ${name} HINTS ${llvm_folder} NO_CACHE)
    if(NOT llvm_${name})
      message(FATAL_ERROR "LLVM ${llvm_version} needs lib${name}, which was not found. On Debian or "
                          "Ubuntu: sudo apt-get install libncurses-dev libzstd-dev zlib1g-dev")
    endif()
    target_link_libraries(lanewise_llvm INTERFACE ${llvm_${name}})
  endif()
endforeach()

# Numba, JAX and Triton bring other LLVMs into the same process, so none of this one may show.
list(TRANSFORM llvm_libraries REPLACE ".*/" "" OUTPUT_VARIABLE llvm_names)
list(JOIN llvm_names ":" llvm_names)
target_link_options(lanewise_llvm INTERFACE LINKER:--exclude-libs=${llvm_names})
# compiler.cpp has the replacement, and says why.
target_link_options(lanewise_llvm INTERFACE LINKER:--wrap=arc4random)
# A newer assembler, such as conda-forge's, lets the linker shorten a push from the global offset
# table. An older linker, such as Debian 12's, makes a call of it, and the first compile crashes.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_link_options(lanewise_llvm INTERFACE LINKER:--no-relax)
endif()
