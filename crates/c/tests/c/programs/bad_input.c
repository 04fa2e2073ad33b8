/* Each mistake gets its status and a message that names it, and the heap goes on working. */

#include <pthread.h>

#include "support.h"

static void bad_heaps(void) {
    const char *unknown[] = {"-XX:MaxGCPauseMilis=5"}, *null[] = {"-Xmx16m", NULL}, *binary[] = {"-Xmx\xff"};
    const char *unwritable[] = {"-Xloggc:."};
    g1gc_heap *none = NULL;
    g1gc_thread *thread;
    g1gc_statistics all;
    CHECK(!strcmp(g1gc_last_error(), ""));
    FAILS(g1gc_heap_create(unknown, 1, &none), G1GC_INVALID_OPTION, "MaxGCPauseMillis");
    FAILS(g1gc_heap_create(null, 2, &none), G1GC_INVALID_ARGUMENT, "`flags[1]` is null");
    FAILS(g1gc_heap_create(binary, 1, &none), G1GC_INVALID_ARGUMENT, "UTF-8");
    FAILS(g1gc_heap_create(unwritable, 1, &none), G1GC_SYSTEM_ERROR, "cannot");
    FAILS(g1gc_heap_create(NULL, 1, &none), G1GC_INVALID_ARGUMENT, "`flags` is null");
    FAILS(g1gc_heap_create(NULL, 0, NULL), G1GC_INVALID_ARGUMENT, "result is null");
    CHECK(none == NULL);
    FAILS(g1gc_attach(NULL, &thread), G1GC_INVALID_ARGUMENT, "`heap` is null");
    FAILS(g1gc_heap_statistics(NULL, &all), G1GC_INVALID_ARGUMENT, "`heap` is null");
    OK(g1gc_heap_destroy(NULL));
    FAILS(g1gc_heap_destroy(heap), G1GC_INVALID_STATE, "still attached");
    FAILS(g1gc_heap_set_pause_target(heap, 0), G1GC_INVALID_OPTION, "MaxGCPauseMillis");
    FAILS(g1gc_heap_hold_marking(heap, (g1gc_hold)6), G1GC_INVALID_ARGUMENT, "6 is not a g1gc_hold");
}

static void *borrow_a_thread_and_exit_attached(void *borrowed) {
    g1gc_thread *own;
    OK(g1gc_attach(heap, &own));
    FAILS(g1gc_verify(borrowed), G1GC_INVALID_STATE, "another OS thread");
    FAILS(g1gc_end_blocking(borrowed), G1GC_INVALID_STATE, "another OS thread");
    FAILS(g1gc_detach(borrowed), G1GC_INVALID_STATE, "another OS thread");
    return NULL;
}

static void bad_threads(g1gc_thread *thread) {
    g1gc_thread *second;
    pthread_t other;
    FAILS(g1gc_attach(heap, &second), G1GC_INVALID_STATE, "attached already");
    FAILS(g1gc_verify(NULL), G1GC_INVALID_ARGUMENT, "`thread` is null");
    FAILS(g1gc_end_blocking(thread), G1GC_INVALID_STATE, "not blocking");
    FAILS(g1gc_collect(thread, (g1gc_collection)3), G1GC_INVALID_ARGUMENT, "3 is not a g1gc_collection");
    OK(g1gc_begin_blocking(thread));
    FAILS(g1gc_begin_blocking(thread), G1GC_INVALID_STATE, "is blocking");
    FAILS(g1gc_verify(NULL), G1GC_INVALID_ARGUMENT, "`thread` is null");
    CHECK(!pthread_create(&other, NULL, borrow_a_thread_and_exit_attached, thread) && !pthread_join(other, NULL));
    CHECK(strstr(g1gc_last_error(), "`thread` is null") != NULL);
    OK(g1gc_attach(heap, &second));
    FAILS(g1gc_end_blocking(thread), G1GC_INVALID_STATE, "another heap");
    OK(g1gc_detach(second));
    FAILS(g1gc_detach(second), G1GC_INVALID_STATE, "has detached");
    OK(g1gc_end_blocking(thread));
    OK(g1gc_collect(thread, G1GC_COLLECT_FULL));
}

static void bad_shapes(g1gc_thread *thread) {
    const size_t far[] = {510};
    const struct {
        g1gc_layout layout;
        const char *words;
    } cases[] = {
        {{2, far, 1, G1GC_TAIL_NONE, 0}, "slot 510 lies outside"},
        {{600, far, 1, G1GC_TAIL_NONE, 0}, "past the first 510 words"},
        {{2, NULL, 1, G1GC_TAIL_NONE, 0}, "`slots` is null"},
        {{2, far, SIZE_MAX, G1GC_TAIL_NONE, 0}, "cannot be so long"},
        {{SIZE_MAX, NULL, 0, G1GC_TAIL_NONE, 0}, "larger than the heap"},
        {{0, NULL, 0, G1GC_TAIL_NONE, 8}, "must be zero"},
        {{0, NULL, 0, G1GC_TAIL_DATA, 0}, "at least a byte"},
        {{0, NULL, 0, G1GC_TAIL_DATA, (size_t)1 << 32}, "smaller than 4 GiB"},
        {{0, NULL, 0, G1GC_TAIL_SLOTS, 1}, "multiple of 8"},
        {{0, NULL, 0, (g1gc_tail_kind)3, 1}, "3 is not a g1gc_tail_kind"},
    };
    g1gc_shape shape = {0};
    g1gc_value object = G1GC_NULL;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++)
        FAILS(g1gc_define_shape(thread, "bad", &cases[index].layout, &shape), G1GC_INVALID_ARGUMENT,
              cases[index].words);
    FAILS(g1gc_define_shape(thread, NULL, &cases[0].layout, &shape), G1GC_INVALID_ARGUMENT, "`name` is null");
    FAILS(g1gc_define_shape(thread, "bad", NULL, &shape), G1GC_INVALID_ARGUMENT, "`layout` is null");
    FAILS(g1gc_allocate(thread, &shape, 0, &object), G1GC_INVALID_ARGUMENT, "not filled in");
    FAILS(g1gc_allocate_with(thread, &cell_shape, far, 1, &object), G1GC_INVALID_ARGUMENT, "cell is not 1 words");
    FAILS(g1gc_allocate_with(thread, &array_shape, far, 1, &object), G1GC_INVALID_ARGUMENT, "no tail");
    FAILS(g1gc_allocate(thread, &array_shape, SIZE_MAX / 8 + 2, &object), G1GC_TOO_LARGE, "larger than the heap");
    FAILS(g1gc_allocate_collecting(thread, &bytes_shape, SIZE_MAX, &object), G1GC_TOO_LARGE, "larger than the heap");
    FAILS(g1gc_allocate_collecting(thread, &bytes_shape, 1, NULL), G1GC_INVALID_ARGUMENT, "is null");
    FAILS(g1gc_reserve(thread, SIZE_MAX), G1GC_TOO_LARGE, "larger than the heap");
    CHECK(object == G1GC_NULL);
}

static void bad_values(runtime *self) {
    g1gc_thread *thread = self->thread;
    g1gc_value cell = new_cell(self, 1, 0), queue, out, *slot;
    uint64_t hash;
    OK(g1gc_weak_queue_new(thread, &queue));
    FAILS(g1gc_identity_hash(thread, 7, &hash), G1GC_INVALID_ARGUMENT, "0x7, not an object");
    FAILS(g1gc_identity_hash(thread, cell, NULL), G1GC_INVALID_ARGUMENT, "result is null");
    FAILS(g1gc_weak_new(thread, G1GC_NULL, queue, 0, &out), G1GC_INVALID_ARGUMENT, "`referent` is 0x0");
    FAILS(g1gc_weak_new(thread, cell, cell, 0, &out), G1GC_INVALID_ARGUMENT, "not a weak queue: its shape is cell");
    FAILS(g1gc_weak_get(thread, cell, &out), G1GC_INVALID_ARGUMENT, "not a weak or soft reference");
    FAILS(g1gc_weak_new(thread, 7, G1GC_NULL, 0, &out), G1GC_INVALID_ARGUMENT, "`referent` is 0x7");
    FAILS(g1gc_weak_get(thread, G1GC_NULL, &out), G1GC_INVALID_ARGUMENT, "`weak` is 0x0");
    FAILS(g1gc_ephemeron_new(thread, cell | 1, cell, &out), G1GC_INVALID_ARGUMENT, "`key` is 0x");
    FAILS(g1gc_ephemeron_get(thread, cell, &out, &out), G1GC_INVALID_ARGUMENT, "not an ephemeron");
    FAILS(g1gc_ephemeron_set(thread, queue, cell), G1GC_INVALID_ARGUMENT, "not an ephemeron");
    FAILS(g1gc_finalizer_register(thread, queue, cell), G1GC_INVALID_ARGUMENT, "not a finalization queue");
    FAILS(g1gc_fill(thread, self->registers, 2, cell), G1GC_INVALID_ARGUMENT, "not within the heap");
    FAILS(g1gc_fill(thread, g1gc_fields(cell), 1 << 30, cell), G1GC_INVALID_ARGUMENT, "not within the heap");
    FAILS(g1gc_copy(thread, g1gc_fields(cell) + NEXT, NULL, 1), G1GC_INVALID_ARGUMENT, "`from` is null");
    OK(g1gc_copy(thread, NULL, NULL, 0));

    g1gc_global global;
    g1gc_heap_roots roots = {5};
    g1gc_pin pin;
    OK(g1gc_global_new(thread, cell, &global));
    OK(g1gc_global_release(thread, &global));
    FAILS(g1gc_global_release(thread, &global), G1GC_INVALID_ARGUMENT, "released already");
    FAILS(g1gc_global_slot(thread, global, &slot), G1GC_INVALID_ARGUMENT, "released already");
    FAILS(g1gc_add_heap_roots(thread, NULL, NULL, &roots), G1GC_INVALID_ARGUMENT, "`callback` is null");
    FAILS(g1gc_remove_heap_roots(thread, &roots), G1GC_INVALID_ARGUMENT, "no callback");
    FAILS(g1gc_visit(NULL, &out, 1), G1GC_INVALID_ARGUMENT, "`visitor` is null");
    OK(g1gc_pin_object(thread, cell, &pin));
    OK(g1gc_unpin(&pin));
    FAILS(g1gc_unpin(&pin), G1GC_INVALID_ARGUMENT, "unpinned already");

    self->registers[0] = cell + 8;
    FAILS(g1gc_verify(thread), G1GC_CORRUPT, "the root at");
    self->registers[0] = G1GC_NULL;
}

static void a_full_heap_recovers(runtime *self) {
    g1gc_value *list = self->registers, garbage;
    g1gc_status status;
    uintptr_t length = 0;
    while ((status = g1gc_allocate(self->thread, &array_shape, 100, &garbage)) == G1GC_OK) {}
    FAILS(status, G1GC_BUDGET_EXCEEDED, "since the last poll");
    while ((status = g1gc_poll(self->thread)) == G1GC_OK) {
        for (size_t count = 0; count < 1000; count++) *list = new_cell(self, ++length, *list);
    }
    FAILS(status, G1GC_OUT_OF_MEMORY, "live data fills the heap");
    for (; *list; *list = g1gc_read(g1gc_fields(*list) + NEXT)) CHECK(number_of(*list) == length--);
    CHECK(length == 0);
    OK(g1gc_poll(self->thread));
}

int main(void) {
    const char *flags[] = {"-Xmx8m"};
    runtime self;
    start(&self, flags, 1);
    bad_heaps();
    bad_threads(self.thread);
    bad_shapes(self.thread);
    bad_values(&self);
    a_full_heap_recovers(&self);
    finish(&self);
    return 0;
}
