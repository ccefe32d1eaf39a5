# Names the code generator by the version and by its sources, so that stored code from any other is
# never run.
file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS
     src/codegen/*.?pp src/ir/canonical.cpp src/ir/program.hpp include/lanewise/dtype.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_sources})
set(generator "")
foreach(source ${generator_sources})
  file(SHA256 ${source} digest)
  string(SHA256 generator "${generator}${digest}")
endforeach()
set_source_files_properties(src/store/entry.cpp PROPERTIES
  COMPILE_DEFINITIONS LANEWISE_GENERATOR="${PROJECT_VERSION}-${generator}")
