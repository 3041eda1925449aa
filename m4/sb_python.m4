dnl SB_FIND_DLPACK: adds the folder of a DLPack header with the exchange API to PYTHON_CPPFLAGS.
dnl Where the compiler's own is older, Python's environment may hold one.
AC_DEFUN([SB_FIND_DLPACK], [
  AC_MSG_CHECKING([for dlpack.h 1.2 or later])
  python_dlpack=no
  saved_CPPFLAGS=$CPPFLAGS
  for folder in "" "`"$PYTHON" -c 'import sys; print(sys.prefix)'`/include"; do
    flag=${folder:+-isystem $folder}
    CPPFLAGS="$flag $saved_CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <dlpack/dlpack.h>]], [[DLPackExchangeAPI api;]])],
      [python_dlpack=yes PYTHON_CPPFLAGS="$PYTHON_CPPFLAGS $flag"; break])
  done
  CPPFLAGS=$saved_CPPFLAGS
  AC_MSG_RESULT([$python_dlpack])
])

dnl SB_CHECK_PYTHON: sets PYTHON, PYTHON_CPPFLAGS, HAVE_PYTHON and python_summary.
AC_DEFUN([SB_CHECK_PYTHON], [
  AC_ARG_VAR([PYTHON], [the Python, 3.11 or later with NumPy, to build the package with])
  AC_ARG_WITH([python],
    [AS_HELP_STRING([--without-python], [leave out the Python package])], [], [with_python=check])

  python_lacks=
  AS_IF([test "$with_python" = no], [python_lacks=--without-python], [
    AC_PATH_PROGS([PYTHON], [${PYTHON:-python3 python}])
    python_headers=`"$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null`
    PYTHON_CPPFLAGS="-isystem $python_headers"
    AS_IF([! "$PYTHON" -c 'import sys; sys.exit(sys.hexversion < 0x030B0000)' 2>/dev/null],
        [python_lacks="needs Python 3.11 or later: set PYTHON"],
      [test ! -f "$python_headers/Python.h"],
        [python_lacks="$PYTHON lacks Python.h: install python3-dev"],
      [! "$PYTHON" -c 'import numpy' 2>/dev/null],
        [python_lacks="$PYTHON lacks NumPy"],
      [SB_FIND_DLPACK
       test $python_dlpack = yes || python_lacks="needs dlpack.h 1.2 or later: give --with-dlpack=DIR"])
  ])
  AS_IF([test -z "$python_lacks"], [python_summary=$PYTHON],
    [test "$with_python" = yes], [AC_MSG_ERROR([--with-python: $python_lacks])],
    [python_summary="no ($python_lacks)"])

  AC_SUBST([PYTHON_CPPFLAGS])
  AM_CONDITIONAL([HAVE_PYTHON], [test -z "$python_lacks"])
])
