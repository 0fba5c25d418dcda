cmake_minimum_required(VERSION 3.16)
project(first_nic C)
add_compile_options(-Wall -Wextra -Werror)

find_package(nicsel 1.1 REQUIRED)
add_executable(first_nic first_nic.c)
target_link_libraries(first_nic nicsel::nicsel)
