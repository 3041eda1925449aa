/* A plugin with a changed copy of one of our descriptors. It loads whole or not at all, and the
 * registry must be safe with any call of an op that it has accepted. The plugin has a device of its
 * own, whose backend does no work. */
#include <dlfcn.h>
#include <samebits/descriptor.h>

#include "command/calls/fatal.h"
#include "fuzz.h"
#include "odd_call.h"

enum { MOST_CHANGES = 6 };

typedef struct {
    sb_op op;
    /* Each list has room to pass its limit. */
    sb_param params[SB_MAX_PARAMS + 1];
    sb_output outputs[SB_MAX_OUTPUTS + 1];
    int param_count, output_count;
    sb_kernel kernels[2];
    sb_backend backend;
    sb_plugin plugin;
} draft;

/* What the rule gives each output. */
static sb_problem_output ruled;

static const char *apply_rule(sb_shaping *call) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        call->outputs[i].rank = ruled.rank;
        memcpy(call->outputs[i].axes, ruled.axes, sizeof ruled.axes);
    }
    return NULL;
}

static bool probe(char *detail, size_t size) {
    memset(detail, 0, size);
    return true;
}

static sb_code do_nothing(const sb_kernel *kernel, const sb_job *job) {
    (void)kernel, (void)job;
    return SB_OK;
}

static void start_draft(draft *made, const sb_op *model) {
    static const char *const isas[] = {"idle", NULL};
    *made = (draft){*model};
    made->op.name = "puppet";
    made->op.check = NULL;
    made->op.rule = model->rule ? apply_rule : NULL;
    for (; model->params[made->param_count]; made->param_count++) {
        made->params[made->param_count] = *model->params[made->param_count];
    }
    for (; model->outputs[made->output_count]; made->output_count++) {
        made->outputs[made->output_count] = *model->outputs[made->output_count];
    }
    for (int i = 0; i < 2; i++) {
        made->kernels[i] = (sb_kernel){sizeof(sb_kernel), "puppet", model->version, model->form,
                                       kDLExtDev,         "idle",   32 << i,        made};
    }
    made->backend =
        (sb_backend){sizeof(sb_backend), "idle", kDLExtDev, isas, probe, NULL, do_nothing};
    made->plugin = (sb_plugin){sizeof(sb_plugin), SB_PLUGIN_ABI,     "puppet",
                               .op_count = 1,     .kernel_count = 2, .backend = &made->backend};
}

static const char *take_name(byte_source *in) {
    static const char *const names[] = {
        "a",
        "b",
        "c",
        "d",
        "x",
        "normal",
        "",
        "Upper",
        "%s%n",
        NULL,
        "a_name_of_sixty_four_characters_which_is_one_more_than_the_limit"};
    return TAKE_FROM(in, names);
}

static const char *take_axes(byte_source *in) {
    static const char *const axes[] = {NULL,      "",     "a",   "a?",    "a+1",   "a,b", "a,a",
                                       "2,a",     "0",    "...", "a,...", "...,a", "*",   "a,*",
                                       "classes", "bins", "n",   "a,",    "%s%n"};
    return TAKE_FROM(in, axes);
}

static void change_param(byte_source *in, sb_param *param) {
    static const char *const many[] = {"a", "b", "c", "d", "e", "f", NULL};
    switch (take_below(in, 10)) {
    case 0:
    case 1:
        param->role = (uint32_t)take_below(in, SB_ROLE_SIZES + 2);
        break;
    case 2:
    case 3:
        param->flags ^= 1U << take_below(in, 10);
        break;
    case 4:
        param->precision = (uint32_t)take_below(in, SB_PRECISION_INT64 + 2);
        break;
    case 5:
        param->default_value = take_real(in);
        break;
    case 6:
        param->axes = take_axes(in);
        break;
    case 7:
        param->domain = (sb_domain){take_name(in)};
        param->domain.low = take_real(in);
        param->domain.high = take_real(in);
        break;
    case 8:
        param->choices = one_in(in, 4) ? NULL : many + take_below(in, 7);
        param->types = one_in(in, 4) ? (uint32_t)take_bytes(in, 2) : param->types;
        break;
    default:
        param->name = take_name(in);
    }
}

static void change_lists(byte_source *in, draft *made) {
    const int64_t kind = take_below(in, 5);
    if (kind == 0 && made->param_count <= SB_MAX_PARAMS) {
        made->params[made->param_count++] = (sb_param){sizeof(sb_param), take_name(in), "Added."};
        made->params[made->param_count - 1].role = (uint32_t)take_below(in, SB_ROLE_SIZES + 1);
    } else if (kind == 1 && made->param_count > 0) {
        const int64_t dropped = take_below(in, made->param_count--);
        made->params[dropped] = made->params[made->param_count];
    } else if (kind == 2 && made->output_count <= SB_MAX_OUTPUTS) {
        made->outputs[made->output_count++] = (sb_output){sizeof(sb_output), take_name(in)};
    } else if (kind == 3) {
        made->output_count -= made->output_count > 0;
    } else {
        sb_output *output = &made->outputs[take_below(in, made->output_count)];
        output->flags ^= 1U << take_below(in, 7);
        output->axes = one_in(in, 2) ? take_axes(in) : output->axes;
        output->when = one_in(in, 4) ? take_name(in) : output->when;
    }
}

static void change_op(byte_source *in, draft *made) {
    sb_op *op = &made->op;
    const int64_t kind = take_below(in, 6);
    if (kind < 2) {
        op->form = made->kernels[0].form = made->kernels[1].form =
            (uint32_t)take_below(in, SB_FORM_SHAPED + 2);
        op->rule = one_in(in, 8) ? NULL : apply_rule;
    } else if (kind < 4) {
        op->flags ^= 1U << take_below(in, 11);
    } else if (kind == 4) {
        op->types ^= 1U << take_below(in, 16);
    } else {
        op->default_type = (uint32_t)take_integer(in);
    }
}

/* What an author forgets to fill in. */
static void clear_a_field(byte_source *in, draft *made) {
#define FIELD(name)                                                                                \
    { &made->name, sizeof(__typeof__(made->name)) }
    const struct {
        void *start;
        size_t size;
    } fields[] = {FIELD(op.struct_size),
                  FIELD(op.name),
                  FIELD(op.version),
                  FIELD(op.summary),
                  FIELD(params[0].struct_size),
                  FIELD(params[0].summary),
                  FIELD(outputs[0].struct_size),
                  FIELD(kernels[1].struct_size),
                  FIELD(kernels[1].op_name),
                  FIELD(kernels[1].op_version),
                  FIELD(kernels[1].isa),
                  FIELD(kernels[1].bits),
                  FIELD(kernels[1].entry),
                  FIELD(kernels[1].device_type),
                  FIELD(backend.struct_size),
                  FIELD(backend.name),
                  FIELD(backend.isa_list),
                  FIELD(backend.probe),
                  FIELD(backend.run),
                  FIELD(plugin.struct_size),
                  FIELD(plugin.abi),
                  FIELD(plugin.name),
                  FIELD(plugin.kernel_count),
                  FIELD(plugin.backend)};
#undef FIELD
    const int64_t index = take_below(in, sizeof fields / sizeof *fields);
    memset(fields[index].start, 0, fields[index].size);
}

static void change_something(byte_source *in, draft *made) {
    const int64_t kind = take_below(in, 32);
    if (kind < 15) {
        change_param(in, &made->params[take_below(in, made->param_count)]);
    } else if (kind < 21) {
        change_lists(in, made);
    } else if (kind < 28) {
        change_op(in, made);
    } else if (kind < 30) {
        clear_a_field(in, made);
    } else if (kind == 30) {
        made->kernels[1].bits = 32;
    } else {
        made->backend.device_type = kDLCPU;
    }
}

/* Pointers to the items, then NULL, in memory of just that size. */
static void *new_list(const void *items, int count, size_t size) {
    const void **list = scratch((size_t)(count + 1) * sizeof *list);
    for (int i = 0; i <= count; i++) {
        list[i] = i < count ? (const char *)items + (size_t)i * size : NULL;
    }
    return list;
}

static draft *take_draft(byte_source *in, const sb_op *model) {
    draft *made = scratch(sizeof *made);
    start_draft(made, model);
    for (int64_t left = take_below(in, MOST_CHANGES + 1); left > 0; left--) {
        change_something(in, made);
    }
    made->kernels[0].op_flags = made->op.flags;
    made->kernels[1].op_flags = one_in(in, 16) ? 0 : made->op.flags;
    made->op.params = new_list(made->params, made->param_count, sizeof(sb_param));
    made->op.outputs = new_list(made->outputs, made->output_count, sizeof(sb_output));
    made->plugin.ops = new_list(&made->op, 1, sizeof(sb_op));
    made->plugin.kernels = new_list(made->kernels, 2, sizeof(sb_kernel));
    ruled = (sb_problem_output){.rank = (int32_t)take_below(in, 3)};
    for (int axis = 0; axis < ruled.rank; axis++) {
        ruled.axes[axis].param = (int32_t)take_below(in, 4) - 1;
        ruled.axes[axis].index = one_in(in, 2) ? take_below(in, 3) : take_integer(in);
    }
    ruled.rank = one_in(in, 16) ? (int32_t)take_integer(in) : ruled.rank;
    return made;
}

static sb_code load(const fuzz_rig *rig, sb_context *context, const sb_plugin *plugin) {
    static const sb_plugin **offered;
    if (!offered) {
        void *library = dlopen(rig->puppet, RTLD_NOW);
        offered = library ? dlsym(library, "offered_plugin") : NULL;
    }
    if (!offered) {
        fatal("%s", dlerror());
    }
    *offered = plugin;
    return sb_load_plugin(context, rig->puppet);
}

/* The model's arguments go to the new op by position. */
static void call_puppet(const fuzz_rig *rig, byte_source *in, const target *on, const sb_op *model,
                        const draft *made) {
    request asked = take_request(in, on->context, model);
    asked.op = made->op.name;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        asked.args[i].name = i < made->param_count ? made->params[i].name : NULL;
    }
    try_request(in, on, &asked, 0, rig->verbose);
}

verdict fuzz_descriptors(const fuzz_rig *rig, byte_source *in) {
    const sb_op *model = sb_get_op(rig->plain.context, take_bytes(in, 1)), *found = NULL;
    if (!model) {
        return REFUSED;
    }
    const draft *made = take_draft(in, model);
    target own = {"idle", new_context(), {kDLExtDev, 0}};
    const sb_code code = load(rig, own.context, &made->plugin);
    if (code != SB_OK && (code != SB_PLUGIN_ERROR || !strstr(sb_last_error(), rig->puppet))) {
        fatal("loading returned %d with the message \"%s\"", code, sb_last_error());
    }
    if (sb_find_op(own.context, "puppet", model->version, &found) !=
        (code == SB_OK ? SB_OK : SB_NOT_FOUND)) {
        fatal("loading returned %d, but the op is %s", code, found ? "there" : "not there");
    }
    if (found) {
        call_puppet(rig, in, &own, model, made);
    } else {
        byte_source nothing = {0};
        if (load(rig, own.context, &take_draft(&nothing, model)->plugin) != SB_OK) {
            fatal("a refused plugin left something behind: %s", sb_last_error());
        }
    }
    close_target(&own);
    return found ? ACCEPTED : REFUSED;
}
