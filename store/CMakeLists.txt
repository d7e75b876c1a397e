find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)

# A migration's number is its place in this list, which is sorted by name.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
foreach(migration IN LISTS migrations)
  file(READ ${migration} sql)
  string(APPEND literals "R\"sql(${sql})sql\",\n")
endforeach()
file(CONFIGURE OUTPUT generated/store/migrations.inc CONTENT "@literals@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(relight_store ${sources})
target_include_directories(relight_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(relight_store PUBLIC relight_include SQLiteCpp SQLite::SQLite3)
