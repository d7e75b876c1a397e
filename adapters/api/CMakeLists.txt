# Its CMake package would bring in a web server of its own.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
file(CONFIGURE OUTPUT generated/adapters/api/openapi.inc CONTENT "R\"json(@openapi@)json\"" @ONLY)

# The history page's files are embedded as they are written, each with its path and media type.
set(type.html text/html)
set(type.css text/css)
set(type.js text/javascript)
set(type.svg image/svg+xml)
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} page/*.html page/*.css page/*.js page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(file IN LISTS page_files)
  file(READ ${file} content)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  string(REPLACE page/index.html "" path /${file})
  string(APPEND page "{\"${path}\", {\"${type${extension}}\", R\"page(${content})page\"}},\n")
endforeach()
file(CONFIGURE OUTPUT generated/adapters/api/page.inc CONTENT "@page@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(relight_api ${sources})
target_include_directories(relight_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(relight_api PUBLIC relight_base relight_http relight_spark PkgConfig::prometheus)
