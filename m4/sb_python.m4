dnl SB_CHECK_PYTHON: sets python_summary.
AC_DEFUN([SB_CHECK_PYTHON], [python_summary=no])
