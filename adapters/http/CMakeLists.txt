pkg_check_modules(libmicrohttpd REQUIRED IMPORTED_TARGET libmicrohttpd)

add_library(relight_http server.cpp)
target_link_libraries(relight_http PUBLIC relight_loop PRIVATE PkgConfig::libmicrohttpd)
