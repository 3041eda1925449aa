dnl SB_CHECK_LTDL: sets LTDL_LIBS.
AC_DEFUN([SB_CHECK_LTDL], [
  AC_CHECK_HEADER([ltdl.h], [], [AC_MSG_ERROR([ltdl.h is missing: install libltdl-dev])])
  AC_CHECK_LIB([ltdl], [lt_dlopen], [AC_SUBST([LTDL_LIBS], [-lltdl])],
    [AC_MSG_ERROR([libltdl is missing: install libltdl-dev])])
])
