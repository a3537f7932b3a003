khist_module(render khist_hist khist_elf)

# The HTML report carries its style and script inside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css heat_map.js key_table.js page.js)
file(READ page.css page_css)
file(READ heat_map.js heat_map_js)
file(READ key_table.js key_table_js)
file(READ page.js page_js)
configure_file(page_assets.hpp.in page_assets.hpp @ONLY)
target_include_directories(khist_render PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flame.css flame.js)
file(READ flame.css flame_css)
file(READ flame.js flame_js)
configure_file(flame_assets.hpp.in flame_assets.hpp @ONLY)

find_path(PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
target_include_directories(khist_render SYSTEM PRIVATE "${PROTOZERO_INCLUDE}")
