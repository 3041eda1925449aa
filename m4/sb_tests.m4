dnl SB_CHECK_TEST_LIBRARIES: sets tests_summary.
AC_DEFUN([SB_CHECK_TEST_LIBRARIES], [tests_summary=no])
