# What `cmake --install` puts under a prefix, and the two packages that `cpack` makes of it.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

install(TARGETS relight)
# Not a symbolic link, since Kyuubi resolves those and the name would be lost. Not in bin/, where it could replace
# the real one.
install(PROGRAMS $<TARGET_FILE:relight> DESTINATION libexec/relight RENAME spark-submit)
install(FILES ${PROJECT_SOURCE_DIR}/deploy/systemd/relight@.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION share/doc/relight)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/deploy DESTINATION share/doc/relight)

set(from_help ${CMAKE_CURRENT_BINARY_DIR}/from_help)
install(CODE "execute_process(COMMAND \"${Python3_EXECUTABLE}\" -B -m from_help \"$<TARGET_FILE:relight>\" \"${from_help}\"
                              WORKING_DIRECTORY \"${CMAKE_CURRENT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY ${from_help}/ DESTINATION share)

add_executable(relight_launcher launcher.cpp)
target_include_directories(relight_launcher PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(relight_launcher PRIVATE -fno-sanitize=all)
target_link_options(relight_launcher PRIVATE -fno-sanitize=all -static -s -Wl,--gc-sections)
set_target_properties(relight_launcher PROPERTIES UNITY_BUILD OFF)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_SOURCE_DIR}/dist)
set(CPACK_PACKAGE_FILE_NAME relight-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Relight project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "submits Spark applications to Kubernetes, all or nothing, with no JVM")
set(CPACK_PACKAGE_DESCRIPTION "It takes spark-submit's arguments and journals each submission in SQLite, so that
one that is interrupted is finished or taken back.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish_package.cmake)
set(CPACK_RELIGHT_LAUNCHER ${CMAKE_CURRENT_BINARY_DIR}/relight_launcher)
set(CPACK_RELIGHT_LIBCURL ${PROJECT_BINARY_DIR}/libcurl)
set(CPACK_RELIGHT_COMPILER ${CMAKE_CXX_COMPILER})
include(CPack)
