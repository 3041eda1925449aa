#include "shards.h"

#include <math.h>

#include "command/calls/example.h"

tensor *random_logits(sb_type type, int64_t classes, uint64_t seed) {
    double *values = scratch(SHARD_ROWS * (size_t)classes * sizeof *values);
    for (int64_t i = 0; i < SHARD_ROWS * classes; i++) {
        const double value = ldexp((double)(next_random(&seed) >> 11), -50) - 5;
        const int64_t row = i / classes;
        values[i] = row == 1 ? round(value) : row == 2 && i % 3 == 1 ? -HUGE_VAL : value;
    }
    values[2 * classes] = 0;
    return tensor_of_doubles(type, SHAPE(SHARD_ROWS, classes), values);
}

tensor *spread_labels(int64_t classes) {
    const double last = (double)(classes - 1);
    return TENSOR(SB_INT64, SHAPE(SHARD_ROWS), last, floor(last / 3), 0, floor(last / 2),
                  floor(last * 0.8));
}

void for_each_cut(sb_type type, void (*check)(const tensor *logits, const layout_of_classes *cut)) {
    static const layout_of_classes cuts[] = {{1, {0, 1}},
                                             {3, {0, 3, 3, 7}},
                                             {2, {0, 13, 30}},
                                             {2, {0, 1, 64}},
                                             {5, {0, 100, 130, 140, 700, 700}},
                                             {2, {0, 512, 1024}},
                                             {4, {0, 12565, 25130, 37695, 50257}},
                                             {3, {0, 129, 32768, 140000}}};
    for (size_t i = 0; i < COUNT(cuts) - (on_fast_target() ? 0 : 2); i++) {
        const size_t mark = scratch_mark();
        check(random_logits(type, cuts[i].starts[cuts[i].shards], i), &cuts[i]);
        release_scratch(mark);
    }
}

tensor *columns_between(const tensor *whole, int64_t first, int64_t end) {
    const int64_t origin[] = {0, first < end ? first : 0};
    return slice_tensor(whole, origin, SHAPE(SHARD_ROWS, end - first), NULL);
}

void set_argument(request *asked, argument given) {
    argument *place = asked->args;
    while (place->name && strcmp(place->name, given.name) != 0) {
        place++;
    }
    *place = given;
}

request request_for_shard(request whole, const layout_of_classes *cut, int shard) {
    const int64_t first = cut->starts[shard], end = cut->starts[shard + 1];
    const int64_t classes = cut->starts[cut->shards], aligned = (end + 127) / 128 * 128;
    for (argument *each = whole.args; each->name; each++) {
        const tensor *given = tensor_in(each->value);
        if (strstr(each->name, "halo")) {
            each->value = VALUE(columns_between(given, end, aligned < classes ? aligned : classes));
        } else if (given && given->shape.rank == 2 && each - whole.args < 2) {
            each->value = VALUE(columns_between(given, first, end));
        }
    }
    set_argument(&whole, (argument)ARG("first_class", first));
    set_argument(&whole, (argument)ARG("classes", classes));
    return whole;
}

tensor *run_on_shards(request whole, const layout_of_classes *cut, int output, outcome *last) {
    tensor *joined = NULL;
    for (int shard = 0; shard < cut->shards; shard++) {
        const request asked = request_for_shard(whole, cut, shard);
        const outcome made = run_accepted(&asked);
        const tensor *own = made.outputs[output];
        shape all = own->shape;
        all.extents[1] = cut->shards;
        joined = joined ? joined : new_tensor(test_target.device, own->type, all);
        const int64_t origin[4] = {0, shard};
        upload(slice_tensor(joined, origin, own->shape, NULL), download(own));
        if (last) {
            *last = made;
        }
    }
    return joined;
}

tensor *shard_peaks(const tensor *logits, const layout_of_classes *cut) {
    return run_on_shards((request){"shard_peak", {ARG("logits", logits)}}, cut, 0, NULL);
}

tensor *search_cut(const tensor *logits, const layout_of_classes *cut, double temperature,
                   int top_k, double top_p) {
    int digits = logits->type == SB_FLOAT64 ? 16 : logits->type == SB_FLOAT32 ? 8 : 5;
    for (int64_t rest = cut->starts[cut->shards] - 1; rest > 0; rest /= 16) {
        digits++;
    }
    request asked = {"shard_cut",
                     {ARG("logits", logits), ARG("temperature", temperature), ARG("top_k", top_k),
                      ARG("top_p", top_p), ARG("peaks", shard_peaks(logits, cut))}};
    outcome last = {0};
    for (int by_weight = 0; by_weight < 2; by_weight++) {
        for (int step = 0; step <= digits && (by_weight ? top_p < 1 : top_k > 0); step++) {
            set_argument(&asked, (argument)ARG("by_weight", by_weight));
            set_argument(&asked, (argument)ARG("step", step));
            set_argument(&asked, (argument)ARG("partials", run_on_shards(asked, cut, 1, &last)));
            set_argument(&asked, (argument)ARG("cut", last.outputs[0]));
        }
    }
    return last.outputs[0];
}
