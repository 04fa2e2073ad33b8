/* The kernels in the C interface. Each returns how many operations gave the right result. */

#include <g1gc.h>

typedef struct operands {
    g1gc_value *sources, *targets;
    size_t count;
} operands;

typedef struct shapes {
    g1gc_shape cell, array;
} shapes;

_Static_assert(sizeof(shapes) == 64, "c.rs reserves this much");

enum { NUMBER, NEXT };

#define TRY(call) if (G1GC_UNLIKELY((call) != G1GC_OK)) return 0
#define UNUSED __attribute__((unused))
#define KERNEL(name) size_t name(UNUSED g1gc_thread *thread, operands in, UNUSED const shapes *shape)
/* Runs the statements for each source's `cell` and its `target`, and returns `done`. */
#define COUNT_CELLS(...)                                                                 \
    size_t done = 0;                                                                     \
    for (size_t index = 0; index < in.count; index++) {                                  \
        UNUSED g1gc_value cell = g1gc_read(in.sources + index), *target = in.targets + index; \
        __VA_ARGS__;                                                                     \
    }                                                                                    \
    return done

bool define_shapes(g1gc_thread *thread, shapes *shape) {
    const size_t slots[] = {NEXT};
    const g1gc_layout cell = {2, slots, 1, G1GC_TAIL_NONE, 0}, array = {0, NULL, 0, G1GC_TAIL_SLOTS, 8};
    TRY(g1gc_define_shape(thread, "cell", &cell, &shape->cell));
    return g1gc_define_shape(thread, "array", &array, &shape->array) == G1GC_OK;
}

KERNEL(allocate_cells) {
    g1gc_value last = G1GC_NULL;
    for (size_t number = 1; number <= in.count; number++) {
        const uintptr_t words[] = {number, last};
        TRY(g1gc_allocate_with(thread, &shape->cell, words, 2, &last));
    }
    return last ? g1gc_fields(last)[NUMBER] : 0;
}

KERNEL(allocate_arrays) {
    g1gc_value array = G1GC_NULL;
    COUNT_CELLS(TRY(g1gc_allocate(thread, &shape->array, 8, &array)); done += g1gc_length(array) == 8);
}

KERNEL(poll_often) {
    for (size_t index = 0; index < in.count; index++) TRY(g1gc_poll(thread));
    return in.count;
}

KERNEL(read_fields) {
    COUNT_CELLS(done += cell && g1gc_fields(cell)[NUMBER] == 1 && !g1gc_read(g1gc_fields(cell) + NEXT));
}

KERNEL(hash_cells) {
    uint64_t hash;
    COUNT_CELLS(TRY(g1gc_identity_hash(thread, cell, &hash)); done += hash != 0);
}

KERNEL(write_slots) { COUNT_CELLS(g1gc_write(thread, target, cell); done++); }

KERNEL(swap_slots) { COUNT_CELLS(g1gc_value old = g1gc_swap(thread, target, cell); done += !old || old == cell); }

KERNEL(exchange_slots) {
    COUNT_CELLS(g1gc_value old = g1gc_read(target); done += g1gc_compare_exchange(thread, target, &old, cell));
}

KERNEL(copy_slots) {
    TRY(g1gc_copy(thread, in.targets, in.sources, in.count));
    return in.count;
}

KERNEL(fill_slots) {
    TRY(g1gc_fill(thread, in.targets, in.count, g1gc_read(in.sources)));
    return in.count;
}

KERNEL(cycle_globals) {
    g1gc_global global;
    g1gc_value *slot;
    COUNT_CELLS(TRY(g1gc_global_new(thread, cell, &global)); TRY(g1gc_global_slot(thread, global, &slot));
                done += g1gc_read(slot) == cell; TRY(g1gc_global_release(thread, &global)));
}

KERNEL(cycle_pins) {
    g1gc_pin pin;
    COUNT_CELLS(TRY(g1gc_pin_object(thread, cell, &pin)); done += pin.object == cell; TRY(g1gc_unpin(&pin)));
}

KERNEL(make_weaks) {
    g1gc_value weak;
    COUNT_CELLS(TRY(g1gc_weak_new(thread, cell, G1GC_NULL, G1GC_NULL, &weak)); done++);
}

KERNEL(read_weak) {
    g1gc_value weak, referent;
    TRY(g1gc_weak_new(thread, g1gc_read(in.sources), G1GC_NULL, G1GC_NULL, &weak));
    COUNT_CELLS(TRY(g1gc_weak_get(thread, weak, &referent)); done += referent != G1GC_NULL);
}

KERNEL(cycle_ephemerons) {
    g1gc_value ephemeron, key, held;
    COUNT_CELLS(TRY(g1gc_ephemeron_new(thread, cell, cell, &ephemeron));
                TRY(g1gc_ephemeron_get(thread, ephemeron, &key, &held)); done += held == cell);
}

KERNEL(register_finalizers) {
    const uintptr_t words[] = {1, G1GC_NULL};
    g1gc_value queue, object = G1GC_NULL;
    TRY(g1gc_finalization_queue_new(thread, &queue));
    COUNT_CELLS(TRY(g1gc_allocate_with(thread, &shape->cell, words, 2, &object));
                TRY(g1gc_finalizer_register(thread, queue, object)); done++);
}
