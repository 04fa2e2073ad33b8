/* Threads pass lists through one table, and no list may be lost or damaged. The arguments are flags of the heap. */

#include <pthread.h>

#include "support.h"

enum { THREADS = 4, STEPS = 30000, LISTS = 3000, LONGEST = 12 };
enum { HELD, BLOB };

/* Roots of the heap's. The first is the table. */
static g1gc_value shared[REGISTERS];
static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
/* The sum of the numbers of all cells made, less those of cells dropped. */
static uintptr_t outstanding;

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

static g1gc_value *random_slot(uint64_t *state) { return elements(shared[0]) + next_random(state) % LISTS; }

static uintptr_t sum_of(g1gc_value list, size_t *length) {
    uintptr_t sum = 0;
    for (*length = 0; list; list = g1gc_read(g1gc_fields(list) + NEXT), ++*length) sum += number_of(list);
    return sum;
}

/* Takes a list, changes it across a safepoint, and puts it back. Returns the change to `outstanding`. */
static uintptr_t step(runtime *self, uint64_t *random) {
    g1gc_value *held = &self->registers[HELD];
    uintptr_t change = next_random(random);
    size_t length;
    *held = g1gc_swap(self->thread, random_slot(random), G1GC_NULL);
    OK(g1gc_poll(self->thread));
    uintptr_t sum = sum_of(*held, &length);
    if (length >= LONGEST) {
        *held = new_cell(self, change, G1GC_NULL);
        change -= sum;
    } else if (length > 0) {
        g1gc_value *second = g1gc_fields(*held) + NEXT;
        g1gc_write(self->thread, second, new_cell(self, change, g1gc_read(second)));
    } else {
        *held = new_cell(self, change, G1GC_NULL) | (change & G1GC_TAG_MASK);
    }
    g1gc_value *slot = random_slot(random), displaced = g1gc_read(slot);
    while (!g1gc_compare_exchange(self->thread, slot, &displaced, *held)) {}
    *held = G1GC_NULL;
    return change - sum_of(displaced, &length);
}

/* Fills a pinned object while blocking, as a system call would. */
static void fill_while_blocking(runtime *self, size_t length) {
    g1gc_pin pin;
    OK(g1gc_allocate_collecting(self->thread, &bytes_shape, length, &self->registers[BLOB]));
    OK(g1gc_pin_object(self->thread, self->registers[BLOB], &pin));
    OK(g1gc_begin_blocking(self->thread));
    memset(g1gc_tail(pin.object, &bytes_shape), 0xab, length);
    OK(g1gc_end_blocking(self->thread));
    CHECK(self->registers[BLOB] == pin.object);
    OK(g1gc_unpin(&pin));
    OK(g1gc_poll(self->thread));
    CHECK(((unsigned char *)g1gc_tail(self->registers[BLOB], &bytes_shape))[length - 1] == 0xab);
}

static void *work(void *seed) {
    runtime self;
    uint64_t random = (uintptr_t)seed;
    uintptr_t change = 0;
    attach(&self);
    for (size_t count = 1; count <= STEPS; count++) {
        g1gc_value garbage;
        change += step(&self, &random);
        OK(g1gc_allocate(self.thread, &array_shape, count % 64, &garbage));
        if (count % 1000 == 0) fill_while_blocking(&self, 1 + next_random(&random) % 100000);
        if (count % 7000 == 0) OK(g1gc_collect(self.thread, (g1gc_collection)((count / 7000 + (uintptr_t)seed) % 3)));
    }
    OK(g1gc_begin_blocking(self.thread));
    pthread_mutex_lock(&totals_lock);
    outstanding += change;
    pthread_mutex_unlock(&totals_lock);
    OK(g1gc_detach(self.thread));
    return NULL;
}

int main(int count, char **arguments) {
    runtime self;
    pthread_t threads[THREADS];
    g1gc_heap_roots roots;
    start(&self, (const char *const *)arguments + 1, (size_t)count - 1);
    OK(g1gc_add_heap_roots(self.thread, report_registers, shared, &roots));
    OK(g1gc_allocate_collecting(self.thread, &array_shape, LISTS, &shared[0]));

    OK(g1gc_begin_blocking(self.thread));
    for (uintptr_t index = 0; index < THREADS; index++)
        CHECK(!pthread_create(&threads[index], NULL, work, (void *)index));
    for (size_t index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
    OK(g1gc_end_blocking(self.thread));

    uintptr_t sum = 0;
    for (size_t index = 0, length; index < LISTS; index++)
        sum += sum_of(g1gc_read(elements(shared[0]) + index), &length);
    CHECK(sum == outstanding && sum != 0);
    CHECK(statistics().young_pauses > 0 && statistics().full_pauses > 0);
    puts(statistics().marking_cycles > 0 ? "marked" : "never marked");
    finish(&self);
    return 0;
}
