dnl SB_CHECK_JAX: sets XLA_CPPFLAGS, HAVE_XLA and jax_summary. The adapter needs one header of jaxlib
dnl to build, and links nothing of it.
AC_DEFUN([SB_CHECK_JAX], [
  AC_ARG_WITH([jax],
    [AS_HELP_STRING([--with-jax=DIR], [find XLA's headers in DIR or DIR/include; "no" leaves out JAX])],
    [], [with_jax=check])
  AS_CASE([$with_jax],
    [yes|check], [xla_folder=`"${PYTHON:-false}" -c 'import jaxlib; print(*jaxlib.__path__)' 2>/dev/null`],
    [xla_folder=$with_jax])
  xla_header=xla/ffi/api/c_api.h
  test -f "$xla_folder/$xla_header" || xla_folder=$xla_folder/include
  AS_IF([test "$with_jax" = no], [jax_summary="no (--without-jax)"],
    [test -f "$xla_folder/$xla_header"], [jax_summary=$xla_folder],
    [test "$with_jax" = check], [jax_summary="no (needs jaxlib, or --with-jax=DIR)"],
    [AC_MSG_ERROR([--with-jax: $xla_header is missing: install jaxlib, or give --without-jax])])
  AC_SUBST([XLA_CPPFLAGS], ["-isystem $xla_folder"])
  AM_CONDITIONAL([HAVE_XLA], [test "$jax_summary" = "$xla_folder"])
])
