/* No register reaches past a tensor: each one lies next to a page that cannot be read. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

enum { MOST_TENSORS = SB_MAX_PARAMS + SB_MAX_OUTPUTS + 1, ROOM = 1 << 22 };

typedef struct {
    char *next; /* a closed page, and then ROOM bytes less that page */
    bool at_end;
} fences;

static tensor *fenced_copy(fences *all, const tensor *from) {
    if (!from || from->count == 0) {
        return (tensor *)from;
    }
    const size_t page = (size_t)getpagesize();
    tensor *copy = new_tensor(HOST, from->type, from->shape);
    copy->storage_size = (size_t)(from->count * sb_type_size(from->type));
    ck_assert_uint_le(copy->storage_size, ROOM - page);
    ck_assert_int_eq(mprotect(all->next + page, ROOM - page, PROT_READ | PROT_WRITE), 0);
    copy->dl.data = copy->storage = all->next + (all->at_end ? ROOM - copy->storage_size : page);
    all->next += ROOM;
    upload(copy, download(from));
    return copy;
}

static void expect_between_fences(const test_case *wanted, char *pages, bool at_end) {
    fences all = {.at_end = at_end};
    all.next = pages;
    request placed = on_target(wanted);
    placed.keys = fenced_copy(&all, placed.keys);
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        if (tensor_argument(wanted, i)) {
            placed.args[i].value = VALUE(fenced_copy(&all, tensor_argument(wanted, i)));
        }
    }
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        const tensor *like = wanted->expected.outputs[i];
        placed.outputs[i] = like ? fenced_copy(&all, new_tensor(HOST, like->type, like->shape)) : 0;
    }
    expect_from(wanted, &placed, "%s a closed page", at_end ? "before" : "after");
}

static bool runs_in_registers(const sb_op *op) {
    (void)op;
    return !on_gpu() && strcmp(test_target.name, "scalar") != 0;
}

OP_CHECK(beside_closed_pages, runs_in_registers) {
    const int64_t lengths[] = {2, 5, 13, 35, 131, 1037};
    const size_t size = (size_t)(MOST_TENSORS + 1) * ROOM;
    char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(pages, MAP_FAILED);
    for (size_t i = 0; i < 2 * COUNT(lengths); i++) {
        const int64_t length = lengths[i / 2], rows = length < 100 && i % 2 ? 19 : 3;
        const shape space = has_rows(op) ? SHAPE(rows) : SHAPE(rows, length);
        const test_case solved = solved_case(
            (i % 2 ? random_recipe : tensor_recipe)(op, type, space, has_rows(op) ? length : 3));
        expect_between_fences(&solved, pages, true);
        expect_between_fences(&solved, pages, false);
    }
    munmap(pages, size);
}
