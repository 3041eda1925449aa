dnl SB_FIND_CUDA: sets NVCC, have_cuda, and cuda_root, cuda_lib and cuda_version or else cuda_lacks.
AC_DEFUN([SB_FIND_CUDA], [
  AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR${CUDA_HOME:-/usr/local/cuda}/bin])
  cuda_lacks="nvcc was not found"
  AS_IF([test -n "$NVCC"], [
    cuda_root=`readlink -f "$NVCC"`
    cuda_root=`dirname "$cuda_root"`/..
    cuda_lacks="libcudart_static.a is not beside $NVCC"
    test ! -d "$cuda_root/targets/$host_cpu-linux" || cuda_root=$cuda_root/targets/$host_cpu-linux
    for cuda_lib in lib64 lib lib/$host_cpu-linux-gnu; do
      AS_IF([test -f "$cuda_root/$cuda_lib/libcudart_static.a"], [have_cuda=yes; break])
    done
  ])
  AS_IF([test $have_cuda = yes], [
    cuda_version=`"$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p'`
    AS_VERSION_COMPARE([$cuda_version], [12.5],
      [have_cuda=no cuda_lacks="$NVCC is of CUDA $cuda_version; needs 12.5 or later"])
  ])
])

dnl SB_CHOOSE_CUDA_ARCH: sets CUDA_ARCH, a list that plugins/targets.mk turns into nvcc's flags.
AC_DEFUN([SB_CHOOSE_CUDA_ARCH], [
  cuda_known=
  AS_IF([test $have_cuda = yes],
    [cuda_known=`"$NVCC" --list-gpu-arch | sed 's/compute_//' | awk '$[]1 >= 75' | sort -n`])
  AS_CASE([$with_cuda_arch],
    [native], [CUDA_ARCH=`nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      tr -d . | grep -xF "$cuda_known" | sort -nu | xargs`],
    [all], [CUDA_ARCH="75 80 90 100 120"],
    [CUDA_ARCH=`echo $with_cuda_arch | tr , ' '`])
  : ${CUDA_ARCH:=75 80 90}
  for cuda_arch in $CUDA_ARCH; do
    AS_IF([test $have_cuda = yes && ! echo "$cuda_known" | grep -qxF "${cuda_arch@%:@compute_}"],
      [cuda_known=`echo $cuda_known`
       AC_MSG_ERROR([--with-cuda-arch: samebits cannot build for $cuda_arch with CUDA $cuda_version; needs one of $cuda_known])])
  done
  AC_SUBST([CUDA_ARCH])
])

dnl SB_CHECK_CUDA: sets NVCC, CUDA_ARCH, CUDA_CPPFLAGS, CUDA_LIBS, HAVE_CUDA and cuda_summary.
AC_DEFUN([SB_CHECK_CUDA], [
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [more flags for it; by default they compress the code])
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--without-cuda], [leave out the CUDA backend, even where there is an nvcc])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [rising compute capabilities, such as 80,90; compute_80 is PTX alone; "all" is Turing to
       Blackwell @<:@this machine's GPUs, or 75,80,90@:>@])],
    [], [with_cuda_arch=native])

  have_cuda=no
  AS_IF([test "$with_cuda" = no], [cuda_lacks=--without-cuda], [SB_FIND_CUDA])
  SB_CHOOSE_CUDA_ARCH
  AS_IF([test $have_cuda = yes], [
    cuda_lib=`cd "$cuda_root/$cuda_lib" && pwd`
    CUDA_CPPFLAGS="-idirafter `cd "$cuda_root" && pwd`/include"
    CUDA_LIBS="-L$cuda_lib -lcudart_static -ldl -lrt -lpthread"
    dnl Drivers for CUDA 12 before 12.4 cannot unpack the best compression.
    AS_VERSION_COMPARE([$cuda_version], [13], [: ${NVCCFLAGS=-Xfatbin=-compress-all}])
    : ${NVCCFLAGS=--compress-mode=size}
    cuda_summary="compute capability $CUDA_ARCH, with CUDA $cuda_version"
  ], [test "$with_cuda" = yes], [AC_MSG_ERROR([--with-cuda: $cuda_lacks])],
    [cuda_summary="no ($cuda_lacks)"])

  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_LIBS])
  AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
])
