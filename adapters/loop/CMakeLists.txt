pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)

add_library(relight_loop child.cpp loop.cpp worker_thread.cpp)
target_link_libraries(relight_loop PUBLIC relight_base PRIVATE PkgConfig::libuv Threads::Threads)
