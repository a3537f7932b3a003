# What `cmake --install` puts where, and the Debian package that `cpack` makes of it.

add_custom_target(programs DEPENDS khist)
install(TARGETS khist)
install(FILES man/khist.8 DESTINATION "${CMAKE_INSTALL_MANDIR}/man8")
install(FILES src/cli/completion.bash RENAME khist
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(TARGET khist-http)
    add_dependencies(programs khist-http)
    install(TARGETS khist-http DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/khist")
    install(FILES src/serve/khist.example.toml DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")
    install(FILES src/serve/khist.service DESTINATION lib/systemd/system)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The khist authors")
set(CPACK_PACKAGE_DESCRIPTION
    "khist counts in the kernel and prints the distribution of a tracepoint's field,
a function's argument or a duration. It also reads recordings, and serves
histograms to Prometheus. It needs no compiler or kernel headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, prometheus")
include(CPack)
