#include "hash.h"

#include "command/calls/example.h"

/* FNV-1a over each element's bytes, lowest first. */
static void add_tensor(uint64_t *hash, const tensor *added) {
    const void *elements = download(added);
    for (int64_t i = 0; i < added->count; i++) {
        const uint64_t bits = load_element(added->type, elements, i);
        for (int byte = 0; byte < sb_type_size(added->type); byte++) {
            *hash = (*hash ^ (bits >> 8 * byte & 0xFF)) * UINT64_C(0x100000001B3);
        }
    }
}

/* Runs one example and hashes its outputs. With a region, the recipe's space is the slice. */
static sb_code add_example(uint64_t *hash, const target *on, recipe from, const sb_region *region) {
    const size_t mark = scratch_mark();
    request example = make_example(&from);
    example = move_request(LAYOUT_DENSE, on->device, &example);
    example.region = region;
    example.shape = region ? RANK_0 : example.shape;
    const outcome result = run_request(on, &example);
    for (int i = 0; i < SB_MAX_OUTPUTS && result.code == SB_OK; i++) {
        if (result.outputs[i]) {
            add_tensor(hash, result.outputs[i]);
        }
    }
    release_scratch(mark);
    return result.code;
}

/* Long enough for rare branches, and for sums that span several of a driver's pieces. */
static sb_code add_long_example(uint64_t *hash, const target *on, recipe from) {
    if (from.op->form != SB_FORM_ELEMENTS) {
        from.space.extents[0] = from.op->form == SB_FORM_TERMS ? 20011 : 3;
        from.columns = 4500;
        return add_example(hash, on, from, NULL);
    }
    from.space = is_joint(from.op) ? SHAPE(2503) : SHAPE(20011);
    from.columns = 8;
    const shape part = shape_of(&from);
    shape full = part;
    full.extents[0] = SB_MAX_ELEMENTS / (count_of(part) / part.extents[0]);
    /* At the far end of the largest tensor, where every bit of the counter is in use. */
    const sb_region region = {sizeof region, full.rank, full.extents,
                              (int64_t[]){full.extents[0] - part.extents[0], 0}, part.extents};
    return add_example(hash, on, from, &region);
}

sb_code hash_examples(const target *on, const sb_op *op, sb_type type, uint64_t *hash) {
    /* Only the last four variants also run long. They have every flag on, and cover both sets of
     * optional parameters, as scalars and as tensors. */
    enum { LONG_VARIANTS = 4 };
    const uint32_t variants = variant_count(op);
    const shape space = op->form == SB_FORM_ELEMENTS && !is_joint(op) ? SHAPE(7, 37) : SHAPE(19);
    sb_code code = SB_OK;
    *hash = UINT64_C(0xCBF29CE484222325);
    for (uint32_t variant = 0; variant < variants && code == SB_OK; variant++) {
        const recipe from = recipe_of(op, type, variant, space, 37);
        code = add_example(hash, on, from, NULL);
        if (code == SB_OK && variants - variant <= LONG_VARIANTS) {
            code = add_long_example(hash, on, from);
        }
    }
    return code;
}
