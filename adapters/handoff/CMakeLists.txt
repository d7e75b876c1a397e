add_library(relight_handoff capture.cpp pass_through.cpp recorder.cpp spark_renderer.cpp)
target_link_libraries(relight_handoff PUBLIC relight_http relight_spark)
