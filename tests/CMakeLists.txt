add_subdirectory(sim)
add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(fuzz)
