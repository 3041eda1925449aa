dnl SB_CHECK_CFLAGS(VARIABLE, FLAGS): sets VARIABLE to FLAGS where the compiler knows them.
AC_DEFUN([SB_CHECK_CFLAGS], [
  AC_MSG_CHECKING([whether $CC takes $2])
  saved_cflags=$CFLAGS
  CFLAGS="$CFLAGS -Werror $2"
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int known;]])],
    [AC_MSG_RESULT([yes]); $1="$2"], [AC_MSG_RESULT([no])])
  CFLAGS=$saved_cflags
  AC_SUBST([$1])
])
