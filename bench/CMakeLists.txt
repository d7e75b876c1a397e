find_package(benchmark REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(relight_bench_support ${support})
target_link_libraries(relight_bench_support
  PUBLIC benchmark::benchmark relight_base relight_kube relight_sim relight_spark relight_store)

# Each file is one program.
add_custom_target(benchmarks DEPENDS relight)
foreach(name audit_bench engine_bench seed_journal)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE relight_bench_support relight_allocator)
  add_dependencies(benchmarks ${name})
endforeach()
target_compile_definitions(audit_bench PRIVATE RELIGHT_BINARY="$<TARGET_FILE:relight>")
