/* The entry of a plugin named SB_PLUGIN_NAME, which brings every op and kernel that is linked into
 * it. One of its files includes this. */
#pragma once

#include <samebits/plugin.h>

SB_DECLARE_LIST(sb_ops, sb_op);
SB_DECLARE_LIST(sb_kernels, sb_kernel);

const sb_plugin *sb_plugin_entry(const sb_host *host) {
    static sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, SB_PLUGIN_NAME,
                               .ops = SB_LIST_ITEMS(sb_ops), .kernels = SB_LIST_ITEMS(sb_kernels)};
    (void)host;
    plugin.op_count = SB_LIST_COUNT(sb_ops);
    plugin.kernel_count = SB_LIST_COUNT(sb_kernels);
    return &plugin;
}
