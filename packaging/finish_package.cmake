# CPack runs this on the installed files, just before it packs them.
cmake_policy(VERSION 3.25)

function(output_of result)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# The paths of those of these libraries that this machine has.
function(find_libraries result)
  set(found "")
  foreach(name IN LISTS ARGN)
    output_of(path "${CPACK_RELIGHT_COMPILER}" -print-file-name=${name})
    if(IS_ABSOLUTE "${path}")
      list(APPEND found "${path}")
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# By its text and not by its dynamic section, so that a library that it opens late counts too.
function(libraries_named_in program result)
  file(STRINGS "${program}" names REGEX "^lib[A-Za-z0-9_+.-]+\\.so(\\.[0-9]+)+$")
  find_libraries(found ${names})
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(debian_packages_of result)
  set(patterns "")
  foreach(library IN LISTS ARGN)
    file(REAL_PATH "${library}" library)
    string(REGEX REPLACE "^(/usr)?/" "*/" pattern "${library}")  # dpkg may know it under /lib or under /usr/lib
    list(APPEND patterns "${pattern}")
  endforeach()
  output_of(lines dpkg-query --search ${patterns})
  string(REGEX REPLACE ":[^\n]*\n?" ";" packages "${lines}")
  list(REMOVE_ITEM packages "")
  list(REMOVE_DUPLICATES packages)
  set(${result} "${packages}" PARENT_SCOPE)
endfunction()

# The terms of these Debian packages and of those that are compiled in, and the versions in which to look up their
# sources and their advisories.
function(credit top)
  set(folder "${top}/share/doc/relight/libraries")
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled_in.txt" packages REGEX "^[^#]")
  list(APPEND packages ${ARGN})
  list(REMOVE_DUPLICATES packages)
  file(MAKE_DIRECTORY "${folder}")
  foreach(package IN LISTS packages)
    configure_file(/usr/share/doc/${package}/copyright "${folder}/${package}.copyright" COPYONLY)
  endforeach()
  file(COPY /usr/share/common-licenses DESTINATION "${folder}")
  output_of(versions dpkg-query --show ${packages})
  file(WRITE "${folder}/debian-packages.txt" "${versions}\n")
endfunction()

# Moves the program to lib/relight, beside its libraries and their loader, and leaves the launcher in its place.
function(bundle top)
  set(folder "${top}/lib/relight")
  file(MAKE_DIRECTORY "${folder}")
  file(RENAME "${top}/bin/relight" "${folder}/relight")
  foreach(entry bin/relight libexec/relight/spark-submit)
    configure_file("${CPACK_RELIGHT_LAUNCHER}" "${top}/${entry}" COPYONLY NO_SOURCE_PERMISSIONS)
  endforeach()

  libraries_named_in("${folder}/relight" named)
  # glibc opens this if nsswitch.conf says `compat`, and another glibc's would not fit. `files` and `dns` are built in.
  find_libraries(name_services libnss_compat.so.2)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${folder}/relight" LIBRARIES ${named} ${name_services}
       RESOLVED_DEPENDENCIES_VAR needed)
  foreach(library IN LISTS named name_services needed)
    cmake_path(GET library FILENAME name)
    string(REGEX REPLACE "^ld.*\\.so\\..*" relight-loader name ${name})  # which is what `top` and `pgrep` show
    configure_file("${library}" "${folder}/${name}" COPYONLY NO_SOURCE_PERMISSIONS)
  endforeach()
  file(CHMOD "${top}/bin/relight" "${top}/libexec/relight/spark-submit" "${folder}/relight-loader"
       PERMISSIONS ${CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
  debian_packages_of(packages ${named} ${needed})
  credit("${top}" ${packages})
endfunction()

set(top "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")
if(CPACK_GENERATOR STREQUAL "DEB")
  file(RENAME "${top}/share/zsh/site-functions" "${top}/share/zsh/vendor-completions")
  # dpkg-shlibdeps adds the libraries that are linked, with their least versions.
  libraries_named_in("${top}/bin/relight" opened_late)
  output_of(dynamic_section objdump --private-headers "${top}/bin/relight")
  string(REGEX MATCHALL "lib[^ \n]+\\.so[.0-9]+" linked "${dynamic_section}")
  find_libraries(linked ${linked})
  list(REMOVE_ITEM opened_late ${linked})
  if(opened_late)
    debian_packages_of(packages ${opened_late})
    list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  endif()
  credit("${top}")
else()
  bundle("${top}")
endif()
