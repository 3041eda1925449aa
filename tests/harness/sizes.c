/* Every variant, and sizes on both sides of the places where a driver changes its way. */
#include "harness.h"

static const int64_t element_seams[] = {1, 4, 7, 16, 64, 128, 512, 1024, 8192, 32768};
static const int64_t column_seams[] = {2, 5, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096};
static const int64_t row_seams[] = {1, 4, 16, 32, 256, 4096};

static void check_recipe(recipe from) {
    const size_t mark = scratch_mark();
    const test_case solved = solved_case(from);
    expect_in(LAYOUT_DENSE, &solved, "a size");
    if (sampled()) {
        expect_in((layout)(1 + random_below(LAYOUT_COUNT - 1)), &solved, "a size");
    }
    release_scratch(mark);
}

/* Drivers have one path for scalar parameters and one for tensors. */
static void check_size(const sb_op *op, sb_type type, shape space, int64_t columns) {
    recipe from = random_recipe(op, type, space, columns);
    from.tensors = 0;
    if (sampled() || type == op->default_type) {
        check_recipe(from);
    }
    if (op->params[0] && sampled()) {
        check_recipe(tensor_recipe(op, type, space, columns));
    }
}

static bool has_no_rows(const sb_op *op) {
    return !has_rows(op);
}

OP_CHECK(every_variant, NULL) {
    for (uint32_t variant = 0; variant < variant_count(op); variant++) {
        if (sampled()) {
            check_recipe(recipe_of(op, type, variant, SHAPE(3, 23), 11));
        }
    }
}

OP_CHECK(odd_shapes, NULL) {
    const shape spaces[] = {
        RANK_0,        SHAPE(0, 3),      SHAPE(3, 0),    SHAPE(1, 1, 1),
        SHAPE(129, 3), SHAPE(5, 1, 130), SHAPE(3, 1025), SHAPE(2, 3, 1, 2, 3, 2, 1, 2, 3)};
    for (size_t i = 0; i < COUNT(spaces); i++) {
        check_size(op, type, spaces[i], 3);
    }
}

OP_CHECK(element_counts, has_no_rows) {
    const bool counts = find_role(op, SB_ROLE_COUNT) >= 0;
    for (size_t i = 0; i < COUNT(element_seams); i++) {
        for (int64_t size = element_seams[i] - 1; size <= element_seams[i] + 1; size++) {
            check_size(op, type, SHAPE(size), 1);
            if (counts) {
                check_size(op, type, RANK_0, size);
            }
        }
    }
}

OP_CHECK(row_lengths, has_rows) {
    for (size_t i = 0; i < COUNT(column_seams); i++) {
        for (int64_t columns = column_seams[i] - 1; columns <= column_seams[i] + 1; columns++) {
            check_size(op, type, SHAPE(columns < 200 ? 19 : 2), columns);
        }
    }
    check_size(op, type, SHAPE(2), 20011);
}

OP_CHECK(row_counts, has_rows) {
    for (size_t i = 0; i < COUNT(row_seams); i++) {
        for (int64_t rows = row_seams[i] - 1; rows <= row_seams[i] + 1; rows++) {
            check_size(op, type, SHAPE(rows), 3);
        }
    }
}

/* The reference takes seconds here, so it runs for one type, and not against itself. */
static bool can_afford_millions(const sb_op *op) {
    (void)op;
    return !quick && strcmp(test_target.name, reference.name) != 0;
}

OP_CHECK(millions, can_afford_millions) {
    if (type != op->default_type) {
        return;
    }
    const bool reduces = find_role(op, SB_ROLE_REDUCTION) >= 0;
    const int64_t count = makes_elements(op) && !is_joint(op) ? 3000017
                          : op->form == SB_FORM_SHAPED        ? 70001
                          : reduces                           ? 1100003
                                                              : 270001;
    recipe from = recipe_of(op, type, 0, SHAPE(count), 2);
    if (find_role(op, SB_ROLE_WEIGHTS) >= 0) {
        from.set = 2;
        from.tensors = 1U << find_role(op, SB_ROLE_WEIGHTS);
    }
    test_case large = new_case(from);
    set_option(&large, SB_ROLE_REDUCTION, SB_REDUCE_MEAN);
    set_option(&large, SB_ROLE_GRADIENT, 1);
    run_reference(&large);
    expect_in(LAYOUT_DENSE, &large, "millions");
}
