# RapidJSON is all headers, and reads a day of reports in a second or two.
pkg_check_modules(RAPIDJSON REQUIRED RapidJSON)
khist_module(saved khist_input khist_render)
target_include_directories(khist_saved SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
