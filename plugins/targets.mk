# How a kernel is built for each target, inside the tree and outside. A build is TARGET-WIDTH.

builds_of = $(foreach target,$(1),$(target)-32 $(target)-64)
# A kernel that names SB_OP_WIDE or the key driver serves every dtype from its 64-bit build, and one
# that names SB_NARROW_KERNEL is of an op with no 64-bit dtype.
marks_of_wide = -e SB_OP_WIDE -e drivers/keys.h
sources_for = $(filter-out $(if $(filter %-32,$(1)),$(wide_sources),$(narrow_sources)),$(2))

flags_avx2 = -DSB_ISA_AVX2 -mavx2 -mfma -mf16c $(SIMD_CFLAGS)
flags_avx512 = -DSB_ISA_AVX512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c $(SIMD_CFLAGS)
flags_neon = -DSB_ISA_NEON
flags_of = $(flags_$(word 1,$(subst -, ,$(1)))) -DSB_BITS=$(word 2,$(subst -, ,$(1)))

cuda_flags = -x cu -std=c++17 -O3 --fmad=false -diag-suppress=128,177 \
	-Xcompiler=-ffp-contract=off,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics
