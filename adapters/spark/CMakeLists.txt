pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(relight_spark ${sources})
target_link_libraries(relight_spark PUBLIC relight_base PRIVATE PkgConfig::re2)
