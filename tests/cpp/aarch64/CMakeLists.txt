add_executable(every_op EXCLUDE_FROM_ALL every_op.cpp)
target_link_libraries(every_op PRIVATE $<IF:$<BOOL:${LANEWISE_LLVM}>,lanewise_core,lanewise_slim>)
