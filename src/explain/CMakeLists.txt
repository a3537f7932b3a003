khist_module(explain khist_plan khist_recording khist_render khist_symbols)

# The page carries its style and script inside it, and looks like the page of a report.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lanes.css lanes.js)
file(READ ../render/page.css page_css)
file(READ lanes.css lanes_css)
file(READ lanes.js lanes_js)
configure_file(lanes_assets.hpp.in lanes_assets.hpp @ONLY)
target_include_directories(khist_explain PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
