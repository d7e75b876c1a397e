find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

add_library(relight_base crypto.cpp duration.cpp environment.cpp files.cpp identity.cpp log.cpp text.cpp yaml.cpp)
target_link_libraries(relight_base PUBLIC relight_include PRIVATE OpenSSL::Crypto spdlog::spdlog yaml-cpp)
