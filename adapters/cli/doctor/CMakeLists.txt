# Part of relight_cli, compiled apart from the rest.
add_library(relight_doctor OBJECT access_review.cpp doctor_command.cpp journal_check.cpp needs.cpp
  permission_checks.cpp report.cpp server_checks.cpp spark_check.cpp)
target_link_libraries(relight_doctor PRIVATE relight_base relight_engine relight_kube relight_loop relight_spark
  relight_store)
