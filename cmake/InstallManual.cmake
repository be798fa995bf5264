# Runs at install time, with `printer`, `man_folder` and `data_folder` set by Packaging.cmake.

# install_output(PATH WORD...): what tsuite prints for these words becomes the file PATH under the prefix.
function(install_output path)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  cmake_path(GET path PARENT_PATH folder)
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${folder}")
  execute_process(COMMAND "${printer}" ${ARGN} OUTPUT_FILE "$ENV{DESTDIR}${path}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "$ENV{DESTDIR}${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${path}" PARENT_SCOPE)
endfunction()

install_output("${man_folder}/man1/tsuite.1.gz" manual COMMAND gzip -9n)
install_output("${data_folder}/bash-completion/completions/tsuite" completion bash)
# Debian's zsh looks for site-functions only under /usr/local.
if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
  install_output("${data_folder}/zsh/vendor-completions/_tsuite" completion zsh)
else()
  install_output("${data_folder}/zsh/site-functions/_tsuite" completion zsh)
endif()
