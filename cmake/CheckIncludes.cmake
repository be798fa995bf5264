# cmake -DFOLDER=PATH -DVISIBLE=FOLDER;... -P CheckIncludes.cmake
# Fails if a file under FOLDER includes one of the project's headers from outside the VISIBLE folders.
list(JOIN VISIBLE "|" allowed)
file(GLOB_RECURSE files ${FOLDER}/*.cpp ${FOLDER}/*.hpp)
foreach(file IN LISTS files)
  file(STRINGS ${file} lines REGEX "^#include \"")
  foreach(line IN LISTS lines)
    if(NOT line MATCHES "^#include \"(${allowed})/" OR line MATCHES "/\\.\\./")
      message(SEND_ERROR "${file}: ${line} is from a module that this one does not use. Move the code, or change "
                         "USES in CMakeLists.txt and the table in docs/architecture.md.")
    endif()
  endforeach()
endforeach()
