cmake_minimum_required(VERSION 3.13)
project(inifile C)
add_compile_options(-Wall -Wextra -Werror)

add_library(inifile src/parse.c src/table.c)
target_include_directories(inifile PUBLIC include)

add_executable(iniget src/iniget.c)
target_link_libraries(iniget inifile)

install(TARGETS inifile iniget)
install(FILES include/inifile.h DESTINATION include)
