dnl SB_CHECK_CUDA: sets NVCC, CUDA_ARCH_FLAGS, CUDA_CPPFLAGS, CUDA_LIBS, HAVE_CUDA and cuda_summary.
AC_DEFUN([SB_CHECK_CUDA], [
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [more flags for it])
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--without-cuda], [leave out the CUDA backend, even where there is an nvcc])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [compute capabilities to compile for, rising; newer chips run the last one's PTX @<:@75 80 90@:>@])],
    [], [with_cuda_arch="75 80 90"])

  have_cuda=no
  AS_IF([test "$with_cuda" = no], [cuda_summary="no (--without-cuda)"], [
    AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR${CUDA_HOME:-/usr/local/cuda}/bin])
    cuda_summary="no (nvcc was not found), so this build is for the CPU only"
  ])
  AS_IF([test "$with_cuda" != no && test -n "$NVCC"], [
    cuda_root=`readlink -f "$NVCC"`
    cuda_root=`dirname "$cuda_root"`/..
    cuda_summary="no (libcudart_static.a is not beside $NVCC), so this build is for the CPU only"
    for cuda_lib in lib64 lib lib/$host_cpu-linux-gnu targets/$host_cpu-linux/lib; do
      AS_IF([test -f "$cuda_root/$cuda_lib/libcudart_static.a"], [have_cuda=yes; break])
    done
  ])
  AS_IF([test $have_cuda = yes], [
    cuda_version=`"$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p'`
    AS_VERSION_COMPARE([$cuda_version], [12.5], [
      have_cuda=no
      cuda_summary="no ($NVCC is of CUDA $cuda_version; needs 12.5 or later), so this build is for the CPU only"
    ])
  ])
  AS_IF([test $have_cuda = yes], [
    for cuda_arch in $with_cuda_arch; do
      CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$cuda_arch,code=sm_$cuda_arch"
    done
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$cuda_arch,code=compute_$cuda_arch"
    cuda_lib=`cd "$cuda_root/$cuda_lib" && pwd`
    CUDA_CPPFLAGS="-idirafter `cd "$cuda_root" && pwd`/include"
    CUDA_LIBS="-L$cuda_lib -lcudart_static -ldl -lrt -lpthread"
    cuda_summary="compute capability $with_cuda_arch"
  ], [test "$with_cuda" = yes], [AC_MSG_ERROR([--with-cuda: $cuda_summary])])

  AC_SUBST([with_cuda_arch])
  AC_SUBST([CUDA_ARCH_FLAGS])
  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_LIBS])
  AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
])
