# What gives PyTorch a device named "npu". The bridge finds it by the name of torch_npu's library.
file(GLOB torch_folder ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/torch)
add_library(npu_stand_in SHARED EXCLUDE_FROM_ALL device.cpp)
target_include_directories(npu_stand_in SYSTEM PRIVATE ${torch_folder}/include)
target_link_directories(npu_stand_in PRIVATE ${torch_folder}/lib)
target_link_libraries(npu_stand_in PRIVATE c10 torch_cpu torch_python)
set_target_properties(npu_stand_in PROPERTIES OUTPUT_NAME torch_npu CXX_VISIBILITY_PRESET default)
