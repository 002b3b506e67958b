cmake_minimum_required(VERSION 3.20)
project(sip_ros)

# The generated converters run for every message, so optimise them unless told otherwise.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)

# The generator has already declared the Python package `sip_ros`, and ament_python_install_package refuses
# a second declaration. So the sources are copied over it; this must come later, for our __init__.py to win.
ament_get_python_install_dir(python_dir)
install(DIRECTORY sip_ros DESTINATION "${python_dir}" PATTERN "__pycache__" EXCLUDE)
install(DIRECTORY msg/ DESTINATION "${python_dir}/${PROJECT_NAME}/definitions")

# The programs run under the Python that builds them, so that its virtual environment need not be active.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name explainer playback scenario sip-ros)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/${name})
  file(READ scripts/${name} text)
  string(REPLACE "/usr/bin/env python3" "${Python3_EXECUTABLE}" text "${text}")
  set(program "${CMAKE_CURRENT_BINARY_DIR}/scripts/${name}")
  file(GENERATE OUTPUT "${program}" CONTENT "${text}"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${program}" DESTINATION lib/${PROJECT_NAME})
endforeach()
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/scripts/sip-ros" DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

# The installed copy compiles them, since they are kept beside its sources.
option(COMPILE_KERNELS "Compile the kernels for this processor while installing, so that the node need not" ON)
if(COMPILE_KERNELS AND NOT CMAKE_CROSSCOMPILING)
  install(CODE "
    execute_process(RESULT_VARIABLE failed WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${python_dir}\"
      COMMAND \"${CMAKE_COMMAND}\" -E env --unset=NUMBA_CACHE_DIR --unset=PYTHONDONTWRITEBYTECODE
        \"${Python3_EXECUTABLE}\" -m sip_ros compile)
    if(failed)
      message(WARNING \"The kernels were not compiled, so the node's first start will be slow. See docs/install.md.\")
    endif()")
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  find_package(launch_testing_ament_cmake REQUIRED)
  # They run in the build folder, since in this one the sources would hide the generated messages.
  set(options WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" TIMEOUT 3600 PYTHON_EXECUTABLE "${Python3_EXECUTABLE}"
    APPEND_ENV "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/test/support")
  add_launch_test(test/node/test_explainer_launch.py ${options})
  # The pytest plugin of launch_testing would import each test by its bare name, and fails with pytest 9.
  ament_add_pytest_test(pytest test ${options}
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
