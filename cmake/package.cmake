install(FILES docs/spillscope.1 DESTINATION share/man/man1)
install(FILES README.md LICENSE NOTICES.md DESTINATION share/doc/spillscope)
install(DIRECTORY docs DESTINATION share/doc/spillscope PATTERN "*.1" EXCLUDE)

# The licences of what is linked in, as the distribution gives them.
foreach(package libsqlite3-dev libzstd-dev liblz4-dev libiberty-dev libdw-dev zlib1g-dev uthash-dev
        libxxhash-dev)
    get_filename_component(licence /usr/share/doc/${package}/copyright REALPATH)
    install(FILES ${licence} DESTINATION share/doc/spillscope/licences RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "What register spills and calls cost a CUDA program")
set(CPACK_PACKAGE_DESCRIPTION "Records the kernels of an unmodified CUDA program through CUPTI.")
set(CPACK_PACKAGE_CONTACT "The spillscope maintainers")
set(CPACK_PACKAGE_FILE_NAME spillscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
