cmake_minimum_required(VERSION 3.25)
project(lanewise_example LANGUAGES CXX)

find_package(lanewise 0.1 REQUIRED)
add_executable(axpy axpy.cpp)
target_link_libraries(axpy PRIVATE lanewise::lanewise)

add_executable(decay decay.cpp)
target_link_libraries(decay PRIVATE lanewise::lanewise)

add_executable(steps steps.cpp)
target_link_libraries(steps PRIVATE lanewise::lanewise)

add_executable(binder_alone binder_alone.cpp)
target_link_libraries(binder_alone PRIVATE lanewise::binder)

add_executable(service_to_record service.cpp)
target_link_libraries(service_to_record PRIVATE lanewise::lanewise)
add_executable(service service.cpp)
target_link_libraries(service PRIVATE lanewise::runtime)
