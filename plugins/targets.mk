# How a kernel is built for each target, inside the tree and outside. A build is TARGET-WIDTH.

builds_of = $(foreach target,$(1),$(target)-32 $(target)-64)
# A kernel's file is built in both widths, unless its name ends in one, as kernel64.c does. The
# 64-bit build of such a kernel serves every dtype; one in 32 bits is of an op with no 64-bit dtype.
sources_for = $(filter-out $(if $(filter %-32,$(1)),%64.c,%32.c),$(2))

flags_avx2 = -DSB_ISA_AVX2 -mavx2 -mfma -mf16c $(SIMD_CFLAGS)
flags_avx512 = -DSB_ISA_AVX512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c $(SIMD_CFLAGS)
flags_neon = -DSB_ISA_NEON
flags_of = $(flags_$(word 1,$(subst -, ,$(1)))) -DSB_BITS=$(word 2,$(subst -, ,$(1)))

# The kernels have paths for compute capabilities 7.5, 8.0 and 9.0, so a later chip's code is made
# from the PTX of one of those. compute_80 asks for PTX alone. The last chip always has its PTX too.
ptx_of = $(or $(filter compute_%,$(1)),compute_$(if $(filter 7%,$(1)),75,$(if $(filter 8%,$(1)),80,90)))
cuda_arch_flags = $(foreach chip,$(CUDA_ARCH) $(call ptx_of,$(lastword $(CUDA_ARCH))), \
	-gencode=arch=$(call ptx_of,$(chip)),code=$(or $(filter compute_%,$(chip)),sm_$(chip)))

cuda_flags = -x cu -std=c++17 -O3 -diag-suppress=128,177 \
	-Xcompiler=-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics
# Goes before a command that runs nvcc. The last flags win, and nvcc reads this variable last.
exact_nvcc = NVCC_APPEND_FLAGS="$$NVCC_APPEND_FLAGS --fmad=false --ftz=false --prec-div=true \
	--prec-sqrt=true -Xcompiler=-fno-fast-math,-ffp-contract=off"
