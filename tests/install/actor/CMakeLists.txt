cmake_minimum_required(VERSION 3.10)
project(actor CXX)

find_package(replayring 99 QUIET)
if(replayring_FOUND)
  message(FATAL_ERROR "a release that is too old was accepted")
endif()
find_package(replayring 0.1 REQUIRED)

add_executable(actor actor.cpp)
target_compile_options(actor PRIVATE -Wall -Wextra -Wcast-qual -Werror)
target_link_libraries(actor PRIVATE replayring::replayring)
