dnl SB_CHECK_ADAPTER(NAME, CONDITIONAL, HEADER, FOLDERS): looks for a host's header in the folder of
dnl --with-NAME, else in FOLDERS. Sets CONDITIONAL_CPPFLAGS, HAVE_CONDITIONAL and NAME_summary.
AC_DEFUN([SB_CHECK_ADAPTER], [
  AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1=DIR], [find $3 below DIR; "no" leaves out that adapter])],
    [], [with_$1=check])
  AS_CASE([$with_$1],
    [no], [set x],
    [yes|check], [set x $4],
    [set x "$with_$1"])
  shift
  $1_header=
  for host_folder; do
    for folder in "" /include /include/onnxruntime /include/onnxruntime/core/session; do
      test -n "$$1_header" || test ! -f "$host_folder$folder/$3" || $1_header=$host_folder$folder
    done
  done
  AS_IF([test -n "$$1_header"], [$1_summary=$$1_header],
    [test "$with_$1" = no], [$1_summary="no (--without-$1)"],
    [test "$with_$1" = check], [$1_summary="no (needs $3: give --with-$1=DIR)"],
    [AC_MSG_ERROR([--with-$1: $3 is missing])])
  AC_SUBST([$2_CPPFLAGS], ["-isystem $$1_header"])
  AM_CONDITIONAL([HAVE_$2], [test -n "$$1_header"])
])

dnl SB_CHECK_ADAPTERS: each needs one header to build, and links nothing of its host.
AC_DEFUN([SB_CHECK_ADAPTERS], [
  jaxlib_folder=`"${PYTHON:-false}" -c 'import jaxlib; print(*jaxlib.__path__)' 2>/dev/null`
  SB_CHECK_ADAPTER([jax], [XLA], [xla/ffi/api/c_api.h], ["$jaxlib_folder"])
])
