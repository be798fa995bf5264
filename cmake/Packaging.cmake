# `cmake --install`, and a .deb from `cpack`.
include(GNUInstallDirs)

install(TARGETS tsuite RUNTIME)
install(FILES README.md CONTRIBUTING.md SECURITY.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC OPTIONAL)
# scripts/package gathers these.
install(DIRECTORY ${PROJECT_BINARY_DIR}/licences TYPE DOC OPTIONAL)
# The package has no script that would enable the unit.
install(FILES deploy/tsuite-monitor.service DESTINATION lib/systemd/system)
install(FILES deploy/alerts.yml deploy/daemonset.yaml deploy/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tsuite)

# tsuite prints its own man page and completions, so a cross build needs one that runs here.
set(TSUITE_HOST_PROGRAM "" CACHE FILEPATH "In a cross build: a tsuite of the same version for this machine")
if(CMAKE_CROSSCOMPILING AND NOT TSUITE_HOST_PROGRAM)
  install(CODE "message(WARNING \"No man page or completions: set TSUITE_HOST_PROGRAM\")")
else()
  set(printer "$<IF:$<BOOL:${TSUITE_HOST_PROGRAM}>,${TSUITE_HOST_PROGRAM},$<TARGET_FILE:tsuite>>")
  install(CODE "set(printer \"${printer}\")
                set(man_folder \"${CMAKE_INSTALL_MANDIR}\")
                set(data_folder \"${CMAKE_INSTALL_DATADIR}\")")
  install(SCRIPT cmake/InstallManual.cmake)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tsuite project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "scheduler, lock and off-CPU tracing for Linux")
set(CPACK_PACKAGE_DESCRIPTION
    "tsuite tells why a thread was not running, and whose fault it was. It traces\n\
the live kernel without BPF, and reads perf.data, trace.dat and text traces.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS binutils)
if(NOT TSUITE_STATIC)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libcurl4)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
