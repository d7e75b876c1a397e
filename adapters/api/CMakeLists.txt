# Its CMake package would bring in a web server of its own.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
file(CONFIGURE OUTPUT generated/adapters/api/openapi.inc CONTENT "R\"json(@openapi@)json\"" @ONLY)

add_library(relight_api api.cpp guard.cpp metered_ports.cpp metrics.cpp replies.cpp submit_request.cpp)
target_include_directories(relight_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(relight_api PUBLIC relight_base relight_http relight_spark PkgConfig::prometheus)
