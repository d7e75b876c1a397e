find_package(GTest REQUIRED)
include(GoogleTest)

# Each folder here tests the code folder of its name, and is one program.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
list(REMOVE_ITEM folders CMakeLists.txt support)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE relight_${folder} GTest::gmock_main)
  gtest_discover_tests(${folder}_test TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 600)
endforeach()

# Its tests of bad disks run the engine on the store, and migrate the journals of tests/fixtures.
target_link_libraries(store_test PRIVATE relight_engine)
foreach(program engine_test store_test)
  target_compile_definitions(${program} PRIVATE RELIGHT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
endforeach()
