/* The function table for hosts that dlopen the library. */
#include <samebits/samebits.h>

const char *sb_version(void) {
    return PACKAGE_VERSION;
}

const sb_api *sb_get_api(uint32_t version) {
    static const sb_api api = {
        .struct_size = sizeof api,
        .version = sb_version,
        .last_error = sb_last_error,
        .context_create = sb_context_create,
        .context_destroy = sb_context_destroy,
        .set_threads = sb_set_threads,
        .set_parallel_for = sb_set_parallel_for,
        .set_isa = sb_set_isa,
        .load_plugin = sb_load_plugin,
        .get_backend = sb_get_backend,
        .register_op = sb_register_op,
        .get_op = sb_get_op,
        .find_op = sb_find_op,
        .infer = sb_infer,
        .key_fold_in = sb_key_fold_in,
        .key_fold_in_text = sb_key_fold_in_text,
        .key_split = sb_key_split,
        .plan_create = sb_plan_create,
        .plan_workspace_size = sb_plan_workspace_size,
        .plan_run = sb_plan_run,
        .plan_destroy = sb_plan_destroy,
        .run = sb_run,
        .tensor_from_shape_info = sb_tensor_from_shape_info,
        .tensor_to_shape_info = sb_tensor_to_shape_info,
        .poll_checks = sb_poll_checks,
        .synchronize = sb_synchronize,
        .describe = sb_describe,
        .run_backward = sb_run_backward,
    };
    return version <= SB_API_VERSION ? &api : NULL;
}
