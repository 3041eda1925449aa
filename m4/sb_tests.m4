dnl SB_FIND_TEST_LIBRARY(variable, code, candidates): the first candidate that links the code.
AC_DEFUN([SB_FIND_TEST_LIBRARY], [
  AC_MSG_CHECKING([for $1])
  sb_saved_libs=$LIBS
  $1=
  for sb_candidate in $3; do
    LIBS="$sb_candidate -lm -lrt -pthread $sb_saved_libs"
    AC_LINK_IFELSE([$2], [$1=$sb_candidate; break])
  done
  LIBS=$sb_saved_libs
  AC_MSG_RESULT([${$1:-no}])
  AC_SUBST([$1])
])

dnl SB_CHECK_TEST_LIBRARIES: sets CHECK_LIBS, MPFR_LIBS, HAVE_TESTS and tests_summary.
dnl Static libraries come first, so that the test programs run on a machine without them.
AC_DEFUN([SB_CHECK_TEST_LIBRARIES], [
  SB_FIND_TEST_LIBRARY([CHECK_LIBS],
    [AC_LANG_PROGRAM([#include <check.h>], [srunner_run_all(srunner_create(0), CK_ENV);])],
    ["-l:libcheck_pic.a -l:libsubunit.a" -l:libcheck.a "-lcheck -lsubunit" -lcheck])
  SB_FIND_TEST_LIBRARY([MPFR_LIBS],
    [AC_LANG_PROGRAM([#include <mpfr.h>], [mpfr_t x; mpfr_init(x);])],
    ["-l:libmpfr.a -l:libgmp.a" "-lmpfr -lgmp"])
  AS_IF([test -z "$CHECK_LIBS"], [tests_summary="off (Check was not found: install check)"],
    [test -z "$MPFR_LIBS"], [tests_summary="off (MPFR was not found: install libmpfr-dev)"],
    [tests_summary=yes])
  AC_SUBST([tests_summary])
  AM_CONDITIONAL([HAVE_TESTS], [test "$tests_summary" = yes])
])
