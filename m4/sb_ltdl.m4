dnl SB_CHECK_LTDL: sets LTDL_LIBS, and LTDL_LIBRARY, the file that the Python package bundles.
AC_DEFUN([SB_CHECK_LTDL], [
  AC_CHECK_HEADER([ltdl.h], [], [AC_MSG_ERROR([ltdl.h is missing: install libltdl-dev])])
  AC_CHECK_LIB([ltdl], [lt_dlopen], [:], [AC_MSG_ERROR([libltdl is missing: install libltdl-dev])])
  dnl A copy beside libsamebits comes first, so that the two can move to a machine without one.
  AC_SUBST([LTDL_LIBS], ["-lltdl -Wl,-rpath,'\$\$ORIGIN'"])

  AC_LANG_CONFTEST([AC_LANG_CALL([], [lt_dlopen])])
  LTDL_LIBRARY=`$CC $CFLAGS $LDFLAGS conftest.c -o conftest -lltdl -Wl,--trace 2>/dev/null |
    sed -n 's|^@<:@^/@:>@*\(/.*/libltdl\.so\).*|\1|p' | sed 1q`
  rm -f conftest conftest.c
  AC_SUBST([LTDL_LIBRARY])
])
