/* Each feature once, on one thread. It is both C and C++. The arguments are flags of the heap. */

#include "support.h"

/* Enough to fill each barrier's log more than once. */
enum { STORES = 4000 };

/* Stores in each of the three ways by turns. */
static void store(runtime *self, size_t turn, g1gc_value *slot, g1gc_value value) {
    g1gc_value old = g1gc_read(slot), wrong = 1;
    if (turn % 3 == 0) {
        g1gc_write(self->thread, slot, value);
    } else if (turn % 3 == 1) {
        CHECK(g1gc_swap(self->thread, slot, value) == old);
    } else {
        CHECK(!g1gc_compare_exchange(self->thread, slot, &wrong, value) && wrong == old);
        CHECK(g1gc_compare_exchange(self->thread, slot, &old, value));
    }
}

static void new_old_array(runtime *self, size_t index, size_t length) {
    OK(g1gc_allocate_collecting(self->thread, &array_shape, length, &self->registers[index]));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_FULL));
}

static void old_objects_keep_young_ones(runtime *self) {
    g1gc_value *r = self->registers;
    new_old_array(self, 0, STORES + 4);
    for (size_t index = 0; index < STORES; index++)
        store(self, index, elements(r[0]) + index, new_cell(self, index, 0));
    OK(g1gc_fill(self->thread, elements(r[0]) + STORES, 2, new_cell(self, 77, 0)));
    OK(g1gc_copy(self->thread, elements(r[0]) + STORES + 1, elements(r[0]) + STORES - 1, 3));
    OK(g1gc_verify(self->thread));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_YOUNG));
    const uintptr_t last[] = {77, STORES - 1, 77, 77};
    for (size_t index = 0; index < STORES + 4; index++)
        CHECK(number_of(g1gc_read(elements(r[0]) + index)) == (index < STORES ? index : last[index - STORES]));
}

static void marking_keeps_what_is_overwritten(runtime *self) {
    g1gc_value *r = self->registers, weak, referent;
    new_old_array(self, 0, STORES);
    new_old_array(self, 1, STORES);
    for (size_t index = 0; index < STORES; index++) {
        g1gc_write(self->thread, elements(r[0]) + index, new_cell(self, index, 0));
        OK(g1gc_weak_new(self->thread, g1gc_read(elements(r[0]) + index), G1GC_NULL, G1GC_NULL, &weak));
        g1gc_write(self->thread, elements(r[1]) + index, weak);
    }
    OK(g1gc_collect(self->thread, G1GC_COLLECT_FULL));
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_AFTER_START));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));
    for (size_t index = 0; index < STORES; index++) store(self, index, elements(r[0]) + index, G1GC_NULL);
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_BEFORE_REBUILD));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));
    for (size_t index = 0; index < STORES; index++) {
        OK(g1gc_weak_get(self->thread, g1gc_read(elements(r[1]) + index), &referent));
        CHECK(referent != G1GC_NULL);
    }
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_NOWHERE));
}

static void a_weak_read_during_marking_keeps_the_referent(runtime *self) {
    g1gc_value *r = self->registers, token;
    r[1] = new_cell(self, 8, 0);
    OK(g1gc_weak_new(self->thread, r[1] | 2, G1GC_NULL, 99, &r[0]));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_FULL));
    r[1] = G1GC_NULL;
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_AFTER_START));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));
    OK(g1gc_weak_get(self->thread, r[0], &r[1]));
    CHECK(number_of(r[1]) == 8 && !(r[1] & G1GC_TAG_MASK));
    /* From here on, only that read can tell the cycle of it. */
    r[1] = G1GC_NULL;
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_BEFORE_REBUILD));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));
    OK(g1gc_weak_get(self->thread, r[0], &r[1]));
    OK(g1gc_weak_token(self->thread, r[0], &token));
    CHECK(r[1] != G1GC_NULL && token == 99);
    OK(g1gc_heap_hold_marking(heap, G1GC_HOLD_NOWHERE));
}

/* Each value is the next one's key, so most keys are reached after their ephemerons. */
static void a_chain_of_ephemerons_lives_as_long_as_its_first_key(runtime *self) {
    g1gc_value *r = self->registers, ephemeron, key, value;
    OK(g1gc_allocate_collecting(self->thread, &array_shape, 100, &r[0]));
    r[1] = key = new_cell(self, 0, 0);
    for (size_t index = 0; index < 100; index++, key = value) {
        OK(g1gc_ephemeron_new(self->thread, key, value = new_cell(self, index + 1, 0), &ephemeron));
        g1gc_write(self->thread, elements(r[0]) + index * 37 % 100, ephemeron);
    }
    OK(g1gc_collect(self->thread, G1GC_COLLECT_YOUNG));
    for (size_t index = 0; index < 100; index++) {
        OK(g1gc_ephemeron_get(self->thread, g1gc_read(elements(r[0]) + index * 37 % 100), &key, &value));
        CHECK(key != G1GC_NULL && number_of(key) == index && number_of(value) == index + 1);
    }
}

static void new_objects_are_blank_at_every_size(runtime *self) {
    for (size_t length = 0; length < 40000; length += 1 + length / 8) {
        g1gc_value object = G1GC_NULL;
        OK(g1gc_reserve(self->thread, 2 * G1GC_BUDGET));
        OK(g1gc_allocate(self->thread, &bytes_shape, length, &object));
        unsigned char *bytes = (unsigned char *)g1gc_tail(object, &bytes_shape);
        CHECK(g1gc_length(object) == length && g1gc_head(object)[0] == 0 && (void *)(g1gc_head(object) + 1) == bytes);
        for (size_t index = 0; index < length; index++) CHECK(bytes[index] == 0);
        memset(bytes, 0xff, length);
    }
}

static void identity_survives_moves(runtime *self) {
    g1gc_value *r = self->registers, born = new_cell(self, 7, 0);
    uint64_t before, after;
    r[0] = born | 4;
    CHECK(g1gc_is_reference(self->thread, r[0]) && !g1gc_is_reference(self->thread, born | 1));
    OK(g1gc_identity_hash(self->thread, r[0], &before));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_FULL));
    OK(g1gc_identity_hash(self->thread, r[0], &after));
    CHECK(r[0] != (born | 4) && (r[0] & G1GC_TAG_MASK) == 4 && before == after);
    CHECK(number_of(r[0]) == 7 && !g1gc_has_shape(r[0], &array_shape));
}

/* Whether the object that register 0 refers to weakly survives a full collection. */
static bool survives(runtime *self) {
    g1gc_value referent;
    OK(g1gc_collect(self->thread, G1GC_COLLECT_FULL));
    OK(g1gc_weak_get(self->thread, self->registers[0], &referent));
    return referent != G1GC_NULL;
}

static g1gc_value new_watched_cell(runtime *self) {
    g1gc_value cell = new_cell(self, 7, 0);
    OK(g1gc_weak_new(self->thread, cell, G1GC_NULL, G1GC_NULL, &self->registers[0]));
    return cell;
}

static void each_kind_of_root_holds_until_it_is_released(runtime *self) {
    g1gc_value others[REGISTERS] = {0}, *slot;
    g1gc_global global;
    OK(g1gc_global_new(self->thread, new_watched_cell(self), &global));
    CHECK(survives(self));
    OK(g1gc_global_slot(self->thread, global, &slot));
    CHECK(number_of(g1gc_read(slot)) == 7);
    OK(g1gc_global_release(self->thread, &global));
    CHECK(!survives(self));

    g1gc_heap_roots roots;
    others[3] = new_watched_cell(self);
    OK(g1gc_add_heap_roots(self->thread, report_registers, others, &roots));
    CHECK(survives(self) && number_of(others[3]) == 7);
    OK(g1gc_remove_heap_roots(self->thread, &roots));
    CHECK(!survives(self));

    g1gc_pin pin;
    OK(g1gc_pin_object(self->thread, new_watched_cell(self), &pin));
    CHECK(survives(self) && number_of(pin.object) == 7);
    OK(g1gc_unpin(&pin));
    CHECK(!survives(self));
}

static void dead_objects_are_reported(runtime *self) {
    g1gc_value *r = self->registers, found, value;
    OK(g1gc_weak_queue_new(self->thread, &r[0]));
    OK(g1gc_weak_new(self->thread, new_cell(self, 1, 0), r[0], 99, &r[1]));
    OK(g1gc_soft_new(self->thread, new_cell(self, 2, 0), r[0], G1GC_NULL, &r[2]));
    OK(g1gc_finalization_queue_new(self->thread, &r[3]));
    OK(g1gc_finalizer_register(self->thread, r[3], new_cell(self, 3, 0)));
    r[4] = new_cell(self, 4, 0);
    OK(g1gc_ephemeron_new(self->thread, r[4], G1GC_NULL, &r[5]));
    OK(g1gc_ephemeron_set(self->thread, r[5], new_cell(self, 5, r[4])));
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));

    OK(g1gc_weak_queue_pop(self->thread, r[0], &found));
    OK(g1gc_weak_token(self->thread, found, &value));
    CHECK(found == r[1] && value == 99);
    OK(g1gc_weak_queue_pop(self->thread, r[0], &found));
    CHECK(found == G1GC_NULL);
    OK(g1gc_weak_get(self->thread, r[2], &found));
    CHECK(number_of(found) == 2);
    OK(g1gc_finalization_queue_pop(self->thread, r[3], &found));
    CHECK(number_of(found) == 3);
    OK(g1gc_ephemeron_get(self->thread, r[5], &found, &value));
    CHECK(found == r[4] && number_of(value) == 5);

    r[4] = G1GC_NULL;
    OK(g1gc_collect(self->thread, G1GC_COLLECT_CONCURRENT));
    OK(g1gc_ephemeron_get(self->thread, r[5], &found, &value));
    CHECK(found == G1GC_NULL && value == G1GC_NULL);
}

static void off_heap_growth_starts_a_pause(runtime *self) {
    uint64_t before = statistics().young_pauses;
    OK(g1gc_report_off_heap(self->thread, (size_t)1 << 30));
    while (statistics().young_pauses == before) OK(g1gc_report_off_heap(self->thread, 0)), OK(g1gc_poll(self->thread));
    OK(g1gc_release_off_heap(self->thread, (size_t)1 << 30));
}

int main(int count, char **arguments) {
    runtime self;
    start(&self, (const char *const *)arguments + 1, (size_t)count - 1);
    OK(g1gc_heap_set_pause_target(heap, 100000000));
    old_objects_keep_young_ones(&self);
    marking_keeps_what_is_overwritten(&self);
    a_weak_read_during_marking_keeps_the_referent(&self);
    a_chain_of_ephemerons_lives_as_long_as_its_first_key(&self);
    new_objects_are_blank_at_every_size(&self);
    identity_survives_moves(&self);
    each_kind_of_root_holds_until_it_is_released(&self);
    dead_objects_are_reported(&self);
    off_heap_growth_starts_a_pause(&self);
    g1gc_statistics all = statistics();
    CHECK(all.full_pauses == 12 && all.pauses > all.full_pauses + all.young_pauses);
    CHECK(all.used_bytes <= all.capacity_bytes && all.pause_median_ns <= all.pause_p99_ns);
    OK(g1gc_set_thread_roots(self.thread, NULL, NULL));
    finish(&self);
    return 0;
}
