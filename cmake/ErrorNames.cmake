# Lists the errors that <errno.h> names, as glibc can tell them only from 2.32. An alias has no number there.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include errno.h -x c /dev/null OUTPUT_VARIABLE macros
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define E[A-Z0-9]+ [0-9]+" errors "${macros}")
list(TRANSFORM errors REPLACE "#define (.+) (.+)" "{\\2, \"\\1\"},\n")
list(SORT errors COMPARE NATURAL)
list(JOIN errors "" errors)
file(CONFIGURE OUTPUT generated/error_names.inc CONTENT "${errors}")
target_include_directories(tsuite_syscalls PRIVATE ${PROJECT_BINARY_DIR}/generated)
