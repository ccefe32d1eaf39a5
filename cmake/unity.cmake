# Most of a compile goes on the libraries' headers and on the instances of their templates, which the
# files of one unit share. So a folder is built as one unit. With sanitizers each instance costs far
# more, and no one times the result, so there a unit is a whole layer.
function(build_by_folder target)
  if(NOT LANEWISE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
    cmake_path(GET relative PARENT_PATH folder)
    if(LANEWISE_SANITIZE AND folder MATCHES "^src/[^/]+")
      set(folder ${CMAKE_MATCH_0})
    elseif(folder STREQUAL "src/python/arrays")
      # A small call goes back and forth between these two, and gains from inlining.
      set(folder src/python/formula)
    endif()
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
