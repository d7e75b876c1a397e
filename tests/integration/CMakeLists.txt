find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# Each file is one test. To run one by hand, from the top folder: python3 -m unittest tests.integration.test_demo
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM module)
  string(REGEX REPLACE "^test_" "integration." name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v tests.integration.${module}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS integration TIMEOUT 1200
                                          ENVIRONMENT RELIGHT_BINARY=${PROJECT_BINARY_DIR}/relight)
endforeach()
