find_package(benchmark REQUIRED)

# What the benchmarks share. None is built unless it is asked for by name.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(relight_bench_support EXCLUDE_FROM_ALL ${support})
target_link_libraries(relight_bench_support PUBLIC relight_base relight_store benchmark::benchmark)

# Each of these files is one program.
file(GLOB benchmarks CONFIGURE_DEPENDS *_bench.cpp)
foreach(file IN LISTS benchmarks)
  cmake_path(GET file STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${file})
  target_link_libraries(${name} PRIVATE relight_bench_support relight_engine relight_spark)
  target_compile_definitions(${name} PRIVATE RELIGHT_BINARY="$<TARGET_FILE:relight>")
  add_dependencies(${name} relight)
endforeach()
