/* A small runtime: registers that a callback reports, and numbered cells. It is both C and C++. */

#include <g1gc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) expect(call, G1GC_OK, "", #call, __LINE__)
/* The message must contain `words`. */
#define FAILS(call, status, words) expect(call, status, words, #call, __LINE__)

static inline void check(bool holds, const char *text, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: %s is false\n", line, text);
    exit(1);
}

static inline void expect(g1gc_status status, g1gc_status wanted, const char *words, const char *text, int line) {
    if (status == wanted && strstr(g1gc_last_error(), words)) return;
    fprintf(stderr, "line %d: %s gave %d: %s\n", line, text, (int)status, g1gc_last_error());
    exit(1);
}

enum { NUMBER, NEXT, CELL_WORDS };
enum { REGISTERS = 8 };

typedef struct runtime {
    g1gc_thread *thread;
    g1gc_value registers[REGISTERS];
} runtime;

static g1gc_heap *heap;
static g1gc_shape cell_shape, array_shape, bytes_shape;

static inline void report_registers(void *registers, g1gc_visitor *visitor) {
    OK(g1gc_visit(visitor, (g1gc_value *)registers, REGISTERS));
}

static inline void attach(runtime *self) {
    memset(self, 0, sizeof *self);
    OK(g1gc_attach(heap, &self->thread));
    OK(g1gc_set_thread_roots(self->thread, report_registers, self->registers));
}

/* Creates the heap and the shapes, and attaches. */
static inline void start(runtime *self, const char *const *flags, size_t count) {
    const size_t cell_slots[] = {NEXT};
    const g1gc_layout cell = {CELL_WORDS, cell_slots, 1, G1GC_TAIL_NONE, 0};
    const g1gc_layout array = {0, NULL, 0, G1GC_TAIL_SLOTS, 8};
    const g1gc_layout bytes = {1, NULL, 0, G1GC_TAIL_DATA, 1};
    OK(g1gc_heap_create(flags, count, &heap));
    attach(self);
    OK(g1gc_define_shape(self->thread, "cell", &cell, &cell_shape));
    OK(g1gc_define_shape(self->thread, "array", &array, &array_shape));
    OK(g1gc_define_shape(self->thread, "bytes", &bytes, &bytes_shape));
}

static inline void finish(runtime *self) {
    OK(g1gc_verify(self->thread));
    OK(g1gc_detach(self->thread));
    OK(g1gc_heap_destroy(heap));
}

static inline g1gc_value new_cell(runtime *self, uintptr_t number, g1gc_value next) {
    const uintptr_t words[CELL_WORDS] = {number, next};
    g1gc_value cell = G1GC_NULL;
    OK(g1gc_allocate_with(self->thread, &cell_shape, words, CELL_WORDS, &cell));
    return cell;
}

static inline uintptr_t number_of(g1gc_value cell) {
    CHECK(cell != G1GC_NULL && g1gc_has_shape(cell, &cell_shape));
    return g1gc_fields(cell)[NUMBER];
}

static inline g1gc_value *elements(g1gc_value array) { return (g1gc_value *)g1gc_tail(array, &array_shape); }

static inline g1gc_statistics statistics(void) {
    g1gc_statistics now;
    OK(g1gc_heap_statistics(heap, &now));
    return now;
}
