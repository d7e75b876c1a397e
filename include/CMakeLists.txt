add_library(relight_include INTERFACE)
target_include_directories(relight_include INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(relight_include INTERFACE fmt::fmt nlohmann_json::nlohmann_json tl::expected)
