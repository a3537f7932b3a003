# Each folder's CMakeLists.txt declares its module and the libraries that it needs.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS "*/CMakeLists.txt")
list(REMOVE_ITEM modules "${CMAKE_CURRENT_LIST_FILE}")
foreach(module IN LISTS modules)
    get_filename_component(folder "${module}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()
