#include "support.h"

bool on_gpu(void) {
    return test_target.device.device_type == kDLCUDA;
}

bool on_fast_target(void) {
    sb_backend_info info;
    /* Stops at the CPU, since asking about CUDA would start it. */
    for (size_t i = 0; !on_gpu() && get_backend(test_target.context, i, &info); i++) {
        for (const char *const *isa = info.isa_list; info.device_type == kDLCPU && *isa; isa++) {
            if (!isa[1]) {
                return strcmp(*isa, test_target.name) == 0;
            }
        }
    }
    return true;
}

tensor *tensor_of_doubles(sb_type type, shape of, const double *values) {
    tensor *made = new_tensor(test_target.device, type, of);
    upload_doubles(made, values);
    return made;
}

tensor *tensor_of_elements(sb_type type, shape of, const void *elements) {
    tensor *made = new_tensor(test_target.device, type, of);
    upload(made, elements);
    return made;
}

void assert_same_bits(const tensor *got, const tensor *expected) {
    if (!got || !expected) {
        ck_assert_ptr_eq(got, expected);
        return;
    }
    ck_assert(got->type == expected->type && got->count == expected->count);
    const size_t mark = scratch_mark(), bytes = (size_t)(got->count * sb_type_size(got->type));
    ck_assert_msg(memcmp(download(got), download(expected), bytes) == 0, "the bits differ");
    release_scratch(mark);
}

outcome run_accepted(const request *asked) {
    const outcome result = run_request(&test_target, asked);
    ck_assert_msg(result.code == SB_OK, "%s", sb_last_error());
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        ck_assert_msg(!result.outputs[i] || asked->outputs[i] ||
                          guards_are_intact(result.outputs[i]),
                      "%s wrote outside output %d", asked->op, i);
    }
    return result;
}

tensor *run_clean(const request *asked) {
    const outcome result = run_accepted(asked);
    ck_assert_msg(result.bad_count == 0, "%s flagged %lld, first at %lld", asked->op,
                  (long long)result.bad_count, (long long)result.first_bad);
    return result.outputs[0];
}
