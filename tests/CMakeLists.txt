add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(fuzz)
