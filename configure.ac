AC_PREREQ([2.69])
AC_INIT([samebits], [0.2.0])
AC_CONFIG_SRCDIR([include/samebits/samebits.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CANONICAL_HOST
dnl The makefiles are GNU make's: its wildcards and pattern rules find the ops.
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: ${CFLAGS=-O2}
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG

dnl These come after the user's CFLAGS, so that no setting there can change a bit.
AC_SUBST([EXACT_CFLAGS], ["-fno-fast-math -ffp-contract=off -fno-math-errno"])
CFLAGS="`echo " $CFLAGS " | sed 's/ -Ofast / -O3 /g; s/ -ffast-math / /g; s/ -funsafe-math-optimizations / /g'` $EXACT_CFLAGS"

dnl On x86, GCC only interleaves independent chains of arithmetic when it is asked to.
SB_CHECK_CFLAGS([SIMD_CFLAGS], [-fschedule-insns -fsched-pressure])

AC_ARG_WITH([dlpack],
  [AS_HELP_STRING([--with-dlpack=DIR], [find dlpack/dlpack.h in DIR or DIR/include])],
  [AS_IF([test -f "$withval/include/dlpack/dlpack.h"], [withval=$withval/include])
   CPPFLAGS="$CPPFLAGS -isystem $withval"])
AC_CHECK_HEADER([dlpack/dlpack.h], [],
  [AC_MSG_ERROR([dlpack/dlpack.h is missing: install libdlpack-dev, or give --with-dlpack=DIR])])

SB_CHECK_LTDL
SB_CHECK_CUDA
SB_CHECK_PYTHON
SB_CHECK_JAX
SB_CHECK_TEST_LIBRARIES

AC_ARG_VAR([ISAS], [the CPU's instruction sets to build for, such as "scalar avx2"; all if empty])
AS_CASE([$host_cpu], [x86_64], [: ${ISAS:=scalar avx2 avx512}], [aarch64], [: ${ISAS:=scalar neon}],
  [: ${ISAS:=scalar}])

AC_CONFIG_FILES([Makefile plugins/plugin.mk])
AC_OUTPUT

AC_MSG_NOTICE([samebits $VERSION
  CPU backend:   $ISAS
  CUDA backend:  $cuda_summary
  Python:        $python_summary
  JAX:           $jax_summary
  Tests:         $tests_summary])
