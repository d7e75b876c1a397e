find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

add_library(relight_model api_server.cpp selector.cpp)
target_link_libraries(relight_model PUBLIC relight_include)

add_library(relight_sim application_promises.cpp application_schedule.cpp application_workload.cpp
  cluster_promises.cpp cluster_schedule.cpp cluster_workload.cpp commands.cpp controllers.cpp
  leftover_promises.cpp leftover_schedule.cpp link.cpp memory_journal.cpp mischief.cpp process.cpp progress.cpp
  promises.cpp queue_schedule.cpp quota.cpp schedule.cpp stage.cpp
  stateful_sets.cpp stock_spark.cpp submission_schedule.cpp witness.cpp workload.cpp)
target_link_libraries(relight_sim PUBLIC relight_engine relight_model)

add_executable(model_shell model_shell.cpp)
target_link_libraries(model_shell PRIVATE relight_model)

# No -O0 here: the linker would keep this file's copies of inline functions, for the engine too.
add_executable(simulate simulate.cpp)
target_link_libraries(simulate PRIVATE relight_sim relight_allocator CLI11::CLI11 Threads::Threads)

add_executable(sim_test application_races_test.cpp cluster_races_test.cpp races_test.cpp replay_test.cpp
  sweep_races_test.cpp)
target_compile_options(sim_test PRIVATE -O0)
target_link_libraries(sim_test PRIVATE relight_sim relight_store GTest::gmock_main)
gtest_discover_tests(sim_test TEST_PREFIX sim. DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 1200)

set(RELIGHT_SCHEDULES 10000 CACHE STRING "How many schedules the simulator's test plays")
add_test(NAME sim.schedules COMMAND simulate --schedules ${RELIGHT_SCHEDULES})
set_tests_properties(sim.schedules PROPERTIES LABELS unit TIMEOUT 900)
