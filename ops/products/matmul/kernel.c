/* One kernel serves matmul and its relatives, which differ only in where their axes lie.
 * product.h has the order of the sums. */
#include "../product.h"
#include "params.h"

#define SB_OP "matmul"

static const int slots[SB_FACTORS] = {SB_SLOT_ARGS + A, SB_SLOT_ARGS + B, SB_SLOT_ARGS + BIAS,
                                      SB_SLOT_OUTPUT};

static bool starts_with_terms(const sb_job *job, int param) {
    return strncmp(job->op->params[param]->axes, "terms", strlen("terms")) == 0;
}

/* The rows have one axis. The terms and the columns have one each, or four in matmul_windows. */
static void describe_problem(const sb_job *job, sb_product *product) {
    const sb_inner *a = &job->inner[slots[SB_LEFT]], *b = &job->inner[slots[SB_RIGHT]];
    const sb_inner *bias = &job->inner[slots[SB_BIAS]], *out = &job->inner[slots[SB_RESULT]];
    const int rank = a->rank - 1;
    const int a_terms = starts_with_terms(job, A) ? 0 : 1;
    const int b_terms = starts_with_terms(job, B) ? 0 : rank;
    int64_t bias_strides[2] = {0, 0};
    product->biased_side = rank > 1 ? SB_LEFT : SB_RIGHT;
    bias_strides[product->biased_side] = bias->rank > 0 ? bias->strides[0] : 0;
    const sb_steps row = {{a->strides[1 - a_terms], 0, bias_strides[SB_LEFT], out->strides[0]}};
    sb_extend_span(product, &product->side[SB_LEFT], out->extents[0], row);
    for (int i = rank - 1; i >= 0; i--) {
        const sb_steps term = {{a->strides[a_terms + i], b->strides[b_terms + i], 0, 0}};
        const sb_steps column = {
            {0, b->strides[rank - b_terms + i], bias_strides[SB_RIGHT], out->strides[1 + i]}};
        sb_extend_span(product, &product->terms, a->extents[a_terms + i], term);
        sb_extend_span(product, &product->side[SB_RIGHT], out->extents[1 + i], column);
    }
}

/* Along an axis of the batch that one factor is broadcast over, the other just has more lines. */
static void describe_batch(const sb_job *job, sb_product *product) {
    for (int i = job->loop->rank - 1; i >= 0; i--) {
        sb_steps stride;
        for (int tensor = 0; tensor < SB_FACTORS; tensor++) {
            stride.of[tensor] = job->loop->axes[i].stride[slots[tensor]];
        }
        const int side = stride.of[SB_RIGHT] == 0 ? SB_LEFT : SB_RIGHT;
        const bool joins = stride.of[1 - side] == 0 && product->side[side].rank < SB_SIDE_AXES &&
                           (stride.of[SB_BIAS] == 0 || side == product->biased_side);
        sb_extend_span(product, joins ? &product->side[side] : &product->batch,
                       job->loop->axes[i].extent, stride);
    }
}

static bool describe(const sb_job *job, sb_product *product) {
    for (int tensor = 0; tensor < SB_FACTORS; tensor++) {
        product->data[tensor] = job->operands[slots[tensor]].data;
        product->type[tensor] = (sb_type)job->operands[slots[tensor]].type;
    }
    memset(product->axes, 0, sizeof product->axes);
    product->side[SB_LEFT] = sb_start_span(product, 0);
    product->side[SB_RIGHT] = sb_start_span(product, SB_SIDE_AXES);
    product->terms = sb_start_span(product, 2 * SB_SIDE_AXES);
    product->batch = sb_start_span(product, 3 * SB_SIDE_AXES);
    describe_problem(job, product);
    describe_batch(job, product);
    const bool is_single = job->operands[SB_SLOT_ARGS + SINGLE_CHAIN].scalar.words[0];
    product->chain = is_single && product->terms.count > SB_CHAIN ? product->terms.count : SB_CHAIN;
    return product->batch.count > 0 && product->side[SB_LEFT].count > 0 &&
           product->side[SB_RIGHT].count > 0;
}

#include SB_BY_BACKEND("../cpu/blocks.h", "../cuda/choice.cuh")
#include SB_DRIVER(shaped)

#define REGISTER_RELATIVE(name)                                                                    \
    static const sb_kernel name = {sizeof(sb_kernel), #name,   1,     SB_FORM_SHAPED,              \
                                   SB_KERNEL_TARGET,  SB_BITS, &entry};                            \
    SB_LIST_ENTRY(sb_kernels, sb_kernel, name)
REGISTER_RELATIVE(matmul_transposed_a);
REGISTER_RELATIVE(matmul_transposed_b);
REGISTER_RELATIVE(matmul_windows);
