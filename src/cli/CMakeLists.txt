find_package(cxxopts REQUIRED)

khist_module(cli cxxopts::cxxopts khist_collect_choose khist_collect_replay khist_explain khist_flight
    khist_saved khist_top $<TARGET_NAME_IF_EXISTS:khist_serve>)
add_executable(khist main/main.cpp)
target_link_libraries(khist PRIVATE khist_cli)
