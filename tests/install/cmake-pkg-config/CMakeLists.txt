cmake_minimum_required(VERSION 3.16)
project(first_nic C)
add_compile_options(-Wall -Wextra -Werror)

find_package(PkgConfig REQUIRED)
pkg_check_modules(NICSEL REQUIRED IMPORTED_TARGET nicsel>=1.0)
add_executable(first_nic first_nic.c)
target_link_libraries(first_nic PkgConfig::NICSEL)
