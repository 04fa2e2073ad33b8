/* g1gc: a G1-style region garbage collector with concurrent marking. For C99 and C++11 or later, with GCC's builtins.
 *
 * Rules
 *  1. Objects move and die at safepoints, and only there: in the functions marked SAFEPOINT. After one, every
 *     reference outside a root, and every pointer into an object, is stale unless the object is pinned.
 *  2. Only a running thread touches the heap or its roots: one that is attached, and not blocking. Every pause waits
 *     for it, so it polls often, and waits for locks, threads or input only while blocking.
 *  3. A slot always holds a valid g1gc_value.
 *  4. The slots of objects and of global roots are written with g1gc_write or its siblings. Slots that a root callback
 *     reports are written by plain assignment.
 *  5. Objects, shapes and handles stay with the heap that made them, and a g1gc_thread with its OS thread.
 *
 * A function that fails returns a status other than G1GC_OK, and leaves its results unwritten. The library checks for
 * null pointers, for threads in the wrong state, and for values of the wrong kind. Inline code checks neither
 * pointers nor threads. */

#ifndef G1GC_H
#define G1GC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum g1gc_status {
    G1GC_OK = 0,
    /* Every kind of collection was tried, and the live data leaves no room. Dropping roots makes room again. */
    G1GC_OUT_OF_MEMORY = 1,
    /* Far more was allocated than the last poll secured. Poll or reserve, and try again. */
    G1GC_BUDGET_EXCEEDED = 2,
    /* The request is larger than the whole heap. */
    G1GC_TOO_LARGE = 3,
    G1GC_INVALID_ARGUMENT = 4,
    /* The thread is not attached, running or blocking as the call needs, or the heap is still in use. */
    G1GC_INVALID_STATE = 5,
    /* A flag is unknown, malformed, out of range, or contradicts another. */
    G1GC_INVALID_OPTION = 6,
    /* The operating system refused memory, a thread or a file. */
    G1GC_SYSTEM_ERROR = 7,
    /* This header and the library are from different builds. */
    G1GC_LAYOUT_MISMATCH = 8,
    /* g1gc_verify found a fault. */
    G1GC_CORRUPT = 9,
    /* The library met a fault of its own. Stop using the heap. */
    G1GC_INTERNAL_ERROR = 10
} g1gc_status;

/* What the calling thread's latest failure was, in UTF-8. Never null. It lasts until the thread's next failure. */
const char *g1gc_last_error(void);

/* ---- Values ---- */

/* What a slot holds. It is a reference if its lowest bit is clear and it lies in the heap, and is then the address of
 * a live object plus any tag in G1GC_TAG_MASK, which moves keep. All else is an immediate: null, an odd word, a double
 * offset past 2^48. Wherever a function takes an object, a tag is ignored. */
typedef uintptr_t g1gc_value;

#define G1GC_NULL ((g1gc_value)0)
#define G1GC_TAG_MASK ((uintptr_t)6)
/* What each poll secures: this many bytes can then be allocated without fail, in objects under half a region. */
#define G1GC_BUDGET ((size_t)32 * 1024)

/* ---- Heaps ---- */

typedef struct g1gc_heap g1gc_heap;

/* Creates a heap with flags in HotSpot's spelling, such as "-Xmx1g". `flags` may be null if `count` is zero. */
static inline g1gc_status g1gc_heap_create(const char *const *flags, size_t count, g1gc_heap **heap);
/* Ends the heap's threads and frees its memory. Refuses while a thread is attached. Null is ignored. */
g1gc_status g1gc_heap_destroy(g1gc_heap *heap);
g1gc_status g1gc_heap_set_pause_target(g1gc_heap *heap, uint64_t nanoseconds);

typedef struct g1gc_statistics {
    /* In whole regions. */
    uint64_t used_bytes, capacity_bytes;
    uint64_t pauses, young_pauses, mixed_pauses, full_pauses, marking_cycles, missed_targets;
    uint64_t pause_total_ns, pause_median_ns, pause_p99_ns, pause_max_ns;
} g1gc_statistics;

g1gc_status g1gc_heap_statistics(g1gc_heap *heap, g1gc_statistics *statistics);

typedef enum g1gc_hold {
    G1GC_HOLD_NOWHERE = 0,
    G1GC_HOLD_AFTER_START = 1,
    G1GC_HOLD_BEFORE_REMARK = 2,
    G1GC_HOLD_BEFORE_CLEARING_REFERENCES = 3,
    G1GC_HOLD_BEFORE_REBUILD = 4,
    G1GC_HOLD_BEFORE_BITMAP_CLEAR = 5
} g1gc_hold;

/* For tests: has concurrent cycles stop at `hold`. G1GC_COLLECT_CONCURRENT then returns when the cycle gets there. */
g1gc_status g1gc_heap_hold_marking(g1gc_heap *heap, g1gc_hold hold);

/* ---- Threads ---- */

typedef struct g1gc_thread g1gc_thread;

/* Attaches the calling thread as running, and polls. It must not be running in any heap already. */
g1gc_status g1gc_attach(g1gc_heap *heap, g1gc_thread **thread);
/* SAFEPOINT. The thread may be running or blocking. One that exits while running is detached for it. */
g1gc_status g1gc_detach(g1gc_thread *thread);
/* SAFEPOINT. Lets a pause happen, starts one if it is due, and secures G1GC_BUDGET. Usually a load and a branch. */
static inline g1gc_status g1gc_poll(g1gc_thread *thread);
/* SAFEPOINT. A poll that secures `bytes` instead, if that is more. */
g1gc_status g1gc_reserve(g1gc_thread *thread, size_t bytes);
/* SAFEPOINT, from here until g1gc_end_blocking. Pauses go ahead without the thread, and update its roots. */
g1gc_status g1gc_begin_blocking(g1gc_thread *thread);
g1gc_status g1gc_end_blocking(g1gc_thread *thread);

typedef enum g1gc_collection {
    G1GC_COLLECT_YOUNG = 0,
    G1GC_COLLECT_CONCURRENT = 1,
    G1GC_COLLECT_FULL = 2
} g1gc_collection;

/* SAFEPOINT. Runs a collection now. */
g1gc_status g1gc_collect(g1gc_thread *thread, g1gc_collection collection);
/* SAFEPOINT. Stops the world and checks the heap, which finds most missed barriers and stale references. */
g1gc_status g1gc_verify(g1gc_thread *thread);
/* Counts memory outside the heap, which objects keep alive, toward starting collections; and takes it back. */
g1gc_status g1gc_report_off_heap(g1gc_thread *thread, size_t bytes);
g1gc_status g1gc_release_off_heap(g1gc_thread *thread, size_t bytes);

/* ---- Shapes and objects ----
 * An object is a header word, a length if it has a tail, the fixed part, and the tail. It is aligned to 8 bytes. */

typedef enum g1gc_tail_kind { G1GC_TAIL_NONE = 0, G1GC_TAIL_DATA = 1, G1GC_TAIL_SLOTS = 2 } g1gc_tail_kind;

typedef struct g1gc_layout {
    /* The size of the fixed part, in words of 8 bytes. */
    size_t words;
    /* Which of those words are slots, counting from zero. Each is below 510. */
    const size_t *slots;
    size_t slot_count;
    g1gc_tail_kind tail;
    /* The size of each element of the tail: a multiple of 8 for slots, and zero if there is no tail. */
    size_t element_bytes;
} g1gc_layout;

/* Filled in by g1gc_define_shape. Copy it freely, to any thread, and do not change it. It lasts as long as its heap. */
typedef struct g1gc_shape {
    uintptr_t header;
    /* Everything before the tail. */
    size_t fixed_bytes;
    size_t element_bytes;
    const void *definition;
} g1gc_shape;

/* `name` is what the verifier calls it, and is copied. */
g1gc_status g1gc_define_shape(g1gc_thread *thread, const char *name, const g1gc_layout *layout, g1gc_shape *shape);

/* An object of nulls and zeros, with `length` elements if it has a tail. It draws on the budget of the last poll, then
 * on whatever is free, and never collects. */
static inline g1gc_status g1gc_allocate(g1gc_thread *thread, const g1gc_shape *shape, size_t length,
                                        g1gc_value *object);
/* The same for a shape of exactly `count` words and no tail, which start as `words`. It needs no barriers. */
static inline g1gc_status g1gc_allocate_with(g1gc_thread *thread, const g1gc_shape *shape, const uintptr_t *words,
                                             size_t count, g1gc_value *object);
/* SAFEPOINT. g1gc_allocate for an object of any size, after collecting if need be. */
g1gc_status g1gc_allocate_collecting(g1gc_thread *thread, const g1gc_shape *shape, size_t length, g1gc_value *object);

static inline bool g1gc_is_reference(const g1gc_thread *thread, g1gc_value value);
static inline bool g1gc_has_shape(g1gc_value object, const g1gc_shape *shape);
/* The fixed part of an object that has no tail. */
static inline uintptr_t *g1gc_fields(g1gc_value object);
/* The fixed part, the number of elements, and the first element, of an object that has a tail. */
static inline uintptr_t *g1gc_head(g1gc_value object);
static inline size_t g1gc_length(g1gc_value object);
static inline void *g1gc_tail(g1gc_value object, const g1gc_shape *shape);

/* A hash of the object's identity, which no move changes. */
g1gc_status g1gc_identity_hash(g1gc_thread *thread, g1gc_value object, uint64_t *hash);

typedef struct g1gc_pin {
    /* The object, which is never stale. Null once it is unpinned. */
    g1gc_value object;
    uintptr_t reserved[4];
} g1gc_pin;

/* Keeps an object alive and in place. Its data, though not its slots, can be used by threads that are not running. */
g1gc_status g1gc_pin_object(g1gc_thread *thread, g1gc_value object, g1gc_pin *pin);
/* From any thread, attached or not. Unpin only one copy of a pin. */
g1gc_status g1gc_unpin(g1gc_pin *pin);

/* ---- Slots ----
 * Threads may race on a slot: a read acquires, and a write releases. */

static inline g1gc_value g1gc_read(const g1gc_value *slot);
static inline void g1gc_write(g1gc_thread *thread, g1gc_value *slot, g1gc_value value);
/* Stores `value` and returns what was there, atomically. */
static inline g1gc_value g1gc_swap(g1gc_thread *thread, g1gc_value *slot, g1gc_value value);
/* Stores `value` if the slot holds `*expected`, atomically. Otherwise returns false, with what it holds in that. */
static inline bool g1gc_compare_exchange(g1gc_thread *thread, g1gc_value *slot, g1gc_value *expected,
                                         g1gc_value value);
/* `to` is a run of slots in one object. `from` may overlap it, or be outside the heap. */
g1gc_status g1gc_fill(g1gc_thread *thread, g1gc_value *to, size_t count, g1gc_value value);
g1gc_status g1gc_copy(g1gc_thread *thread, g1gc_value *to, const g1gc_value *from, size_t count);

/* ---- Roots ---- */

typedef struct g1gc_visitor g1gc_visitor;

/* Reports slots outside the heap with g1gc_visit.
 *
 * It runs on whichever thread leads the pause: any mutator, or one of the heap's workers. So it cannot use thread-local
 * storage. Every attached thread is then at a safepoint or blocking, all that they wrote before is visible, and
 * callbacks run one at a time. A pause may call it more than once. It calls nothing of this library's but g1gc_visit,
 * waits for nothing that a stopped thread may hold, and neither throws nor longjmps. */
typedef void (*g1gc_root_callback)(void *data, g1gc_visitor *visitor);

/* Reports `count` slots, which may hold immediates or have been reported already. They are updated after the callback
 * returns, so a copy in one of its local variables will not do. */
g1gc_status g1gc_visit(g1gc_visitor *visitor, g1gc_value *slots, size_t count);
/* Sets the callback for this thread's roots, until it detaches. Null removes it. */
g1gc_status g1gc_set_thread_roots(g1gc_thread *thread, g1gc_root_callback callback, void *data);

/* A handle is zero when it names nothing. Release only one copy of it. */
typedef struct g1gc_heap_roots { size_t id; } g1gc_heap_roots;
typedef struct g1gc_global { size_t id; } g1gc_global;

/* Adds a callback for roots that belong to no thread. It lasts until it is removed or the heap is destroyed. */
g1gc_status g1gc_add_heap_roots(g1gc_thread *thread, g1gc_root_callback callback, void *data, g1gc_heap_roots *roots);
g1gc_status g1gc_remove_heap_roots(g1gc_thread *thread, g1gc_heap_roots *roots);

/* A root that any thread can use. While it is unchanged it adds next to nothing to a young pause. */
g1gc_status g1gc_global_new(g1gc_thread *thread, g1gc_value value, g1gc_global *global);
/* Its slot is in the heap: it is stale after a safepoint, and is written with g1gc_write. */
g1gc_status g1gc_global_slot(g1gc_thread *thread, g1gc_global global, g1gc_value **slot);
g1gc_status g1gc_global_release(g1gc_thread *thread, g1gc_global *global);

/* ---- Weak references, ephemerons and finalization ----
 * Each is an object, to be kept in slots like any other. Its words are the collector's own. */

g1gc_status g1gc_weak_queue_new(g1gc_thread *thread, g1gc_value *queue);
/* Cleared by the first collection to find `referent` otherwise unreachable. It then joins `queue`, unless that is null,
 * if it is still reachable itself. It holds `token` strongly, to say what it stood for. */
static inline g1gc_status g1gc_weak_new(g1gc_thread *thread, g1gc_value referent, g1gc_value queue, g1gc_value token,
                                        g1gc_value *weak);
/* The same, but cleared only when the alternative is G1GC_OUT_OF_MEMORY. */
g1gc_status g1gc_soft_new(g1gc_thread *thread, g1gc_value referent, g1gc_value queue, g1gc_value token,
                          g1gc_value *weak);
/* The referent, without any tag, or null if the reference has been cleared. */
static inline g1gc_status g1gc_weak_get(g1gc_thread *thread, g1gc_value weak, g1gc_value *referent);
g1gc_status g1gc_weak_token(g1gc_thread *thread, g1gc_value weak, g1gc_value *token);
/* Takes a cleared reference, in no particular order, or gives null. */
g1gc_status g1gc_weak_queue_pop(g1gc_thread *thread, g1gc_value queue, g1gc_value *weak);

/* Keeps `value` alive for as long as something else keeps `key` alive. */
static inline g1gc_status g1gc_ephemeron_new(g1gc_thread *thread, g1gc_value key, g1gc_value value,
                                             g1gc_value *ephemeron);
/* Both are null once the key has died. */
static inline g1gc_status g1gc_ephemeron_get(g1gc_thread *thread, g1gc_value ephemeron, g1gc_value *key,
                                             g1gc_value *value);
/* Does nothing once the key has died. */
g1gc_status g1gc_ephemeron_set(g1gc_thread *thread, g1gc_value ephemeron, g1gc_value value);

g1gc_status g1gc_finalization_queue_new(g1gc_thread *thread, g1gc_value *queue);
/* Has `object` join `queue`, once for each call, when it becomes unreachable. */
g1gc_status g1gc_finalizer_register(g1gc_thread *thread, g1gc_value queue, g1gc_value object);
/* Takes an object that is due, or gives null. It is intact and may be kept, but its weak references are cleared. */
g1gc_status g1gc_finalization_queue_pop(g1gc_thread *thread, g1gc_value queue, g1gc_value *object);

/* ==== The inline paths. They may change in any release; g1gc_heap_create checks them against the library. ==== */

#define G1GC_INTERFACE_VERSION 1
#define G1GC_LOG_CAPACITY 1024
#define G1GC_MODE_IDLE 0
#define G1GC_MODE_MARKING 1
#define G1GC_SOURCE_SHIFT 4
#define G1GC_SMALL_OBJECT_LIMIT ((size_t)16 * 1024)
#define G1GC_SHAPE_MASK (((uintptr_t)1 << 48) - 8)
#define G1GC_EPHEMERON_KEY 4
/* The words of a weak reference or an ephemeron, counting from its header. */
#define G1GC_WEAK_WORDS 6
#define G1GC_REFERENT 1
#define G1GC_EPHEMERON_VALUE 2
#define G1GC_TOKEN 5
#define G1GC_PREFETCH_BYTES 512
#define G1GC_FEW_WORDS 8
#define G1GC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct g1gc_log {
    size_t length;
    uintptr_t entries[G1GC_LOG_CAPACITY];
};

/* The start of what the library keeps for a thread. */
struct g1gc_thread {
    uintptr_t tlab_top, tlab_end;
    uint8_t attention, mode;
    uintptr_t heap_base;
    size_t heap_words, region_bytes, region_shift, local_span;
    uintptr_t attributes;
    void *reserved;
    struct g1gc_log stores, overwritten;
};

g1gc_status g1gc_slow_heap_create(const size_t *layout, size_t layout_count, const char *const *flags, size_t count,
                                  g1gc_heap **heap);
g1gc_status g1gc_slow_allocate(g1gc_thread *thread, const g1gc_shape *shape, size_t length, g1gc_value *object);
g1gc_status g1gc_slow_allocate_with(g1gc_thread *thread, const g1gc_shape *shape, const uintptr_t *words, size_t count,
                                    g1gc_value *object);
g1gc_status g1gc_slow_weak_new(g1gc_thread *thread, g1gc_value referent, g1gc_value queue, g1gc_value token,
                               g1gc_value *weak);
g1gc_status g1gc_slow_weak_get(g1gc_thread *thread, g1gc_value weak, g1gc_value *referent);
g1gc_status g1gc_slow_ephemeron_new(g1gc_thread *thread, g1gc_value key, g1gc_value value, g1gc_value *ephemeron);
g1gc_status g1gc_slow_ephemeron_get(g1gc_thread *thread, g1gc_value ephemeron, g1gc_value *key, g1gc_value *value);
void g1gc_slow_hand_over_stores(g1gc_thread *thread) __attribute__((cold));
void g1gc_slow_hand_over_overwritten(g1gc_thread *thread) __attribute__((cold));
extern const uintptr_t g1gc_inline_weak_header;
extern const uintptr_t g1gc_inline_ephemeron_header;

static inline g1gc_status g1gc_heap_create(const char *const *flags, size_t count, g1gc_heap **heap) {
    static const size_t layout[] = {
        G1GC_INTERFACE_VERSION,
        offsetof(g1gc_thread, tlab_top),
        offsetof(g1gc_thread, tlab_end),
        offsetof(g1gc_thread, attention),
        offsetof(g1gc_thread, mode),
        offsetof(g1gc_thread, heap_base),
        offsetof(g1gc_thread, heap_words),
        offsetof(g1gc_thread, local_span),
        offsetof(g1gc_thread, region_shift),
        offsetof(g1gc_thread, attributes),
        offsetof(g1gc_thread, stores),
        offsetof(g1gc_thread, overwritten),
        offsetof(struct g1gc_log, length),
        offsetof(struct g1gc_log, entries),
        G1GC_LOG_CAPACITY,
        G1GC_MODE_MARKING,
        G1GC_SOURCE_SHIFT,
        G1GC_SMALL_OBJECT_LIMIT,
        G1GC_SHAPE_MASK,
        G1GC_TAG_MASK,
        G1GC_MODE_IDLE,
        G1GC_WEAK_WORDS,
        G1GC_REFERENT,
        G1GC_EPHEMERON_VALUE,
        G1GC_TOKEN,
        G1GC_EPHEMERON_KEY,
        G1GC_BUDGET,
        sizeof(g1gc_statistics),
        sizeof(g1gc_layout),
        sizeof(g1gc_shape),
        sizeof(g1gc_pin),
        sizeof(g1gc_status),
    };
    return g1gc_slow_heap_create(layout, sizeof layout / sizeof *layout, flags, count, heap);
}

static inline g1gc_status g1gc_poll(g1gc_thread *thread) {
    return G1GC_UNLIKELY(__atomic_load_n(&thread->attention, __ATOMIC_RELAXED)) ? g1gc_reserve(thread, 0) : G1GC_OK;
}

/* A slow path gets a variable of its own for its result, so that the caller's can stay in a register. */
static inline g1gc_status g1gc_inline_deliver(g1gc_status status, const g1gc_value *made, g1gc_value *result) {
    if (status == G1GC_OK) *result = *made;
    return status;
}

/* Takes `bytes` from the thread's buffer, if it has them and the object is surely not humongous. */
static inline bool g1gc_inline_bump(g1gc_thread *thread, size_t bytes, uintptr_t **start) {
    uintptr_t top = thread->tlab_top, next = top + bytes;
    if (G1GC_UNLIKELY(bytes >= G1GC_SMALL_OBJECT_LIMIT || next > thread->tlab_end)) return false;
    thread->tlab_top = next;
    __builtin_prefetch((const void *)(next + G1GC_PREFETCH_BYTES));
    *start = (uintptr_t *)top;
    return true;
}

static inline g1gc_status g1gc_allocate(g1gc_thread *thread, const g1gc_shape *shape, size_t length,
                                        g1gc_value *object) {
    size_t bytes = (shape->fixed_bytes + length * shape->element_bytes + 7) & ~(size_t)7;
    uintptr_t *start;
    /* The first test keeps out a length that overflowed, and the second a shape that was never defined. */
    if (G1GC_UNLIKELY(length >= G1GC_SMALL_OBJECT_LIMIT || !bytes || !g1gc_inline_bump(thread, bytes, &start))) {
        g1gc_value made;
        return g1gc_inline_deliver(g1gc_slow_allocate(thread, shape, length, &made), &made, object);
    }
    memset(start + 1, 0, bytes - 8);
    start[0] = shape->header;
    if (shape->element_bytes) start[1] = length;
    *object = (g1gc_value)start;
    return G1GC_OK;
}

static inline g1gc_status g1gc_allocate_with(g1gc_thread *thread, const g1gc_shape *shape, const uintptr_t *words,
                                             size_t count, g1gc_value *object) {
    size_t bytes = 8 + 8 * count;
    uintptr_t *start;
    if (G1GC_UNLIKELY(((shape->fixed_bytes ^ bytes) | shape->element_bytes) ||
                      !g1gc_inline_bump(thread, bytes, &start))) {
        g1gc_value made;
        /* A copy of a few words, so that the caller's can stay in registers. */
        uintptr_t few[G1GC_FEW_WORDS] = {0};
        bool are_few = words && count <= G1GC_FEW_WORDS;
        for (size_t index = 0; are_few && index < count; index++) few[index] = words[index];
        g1gc_status status = g1gc_slow_allocate_with(thread, shape, are_few ? few : words, count, &made);
        return g1gc_inline_deliver(status, &made, object);
    }
    start[0] = shape->header;
    for (size_t index = 0; index < count; index++) start[1 + index] = words[index];
    *object = (g1gc_value)start;
    return G1GC_OK;
}

/* The rotation sends odd values out of range, so that one comparison decides. */
static inline bool g1gc_is_reference(const g1gc_thread *thread, g1gc_value value) {
    uintptr_t offset = value - thread->heap_base;
    return (offset >> 1 | offset << 63) < 4 * thread->heap_words;
}

static inline uintptr_t *g1gc_fields(g1gc_value object) { return (uintptr_t *)(object & ~G1GC_TAG_MASK) + 1; }
static inline uintptr_t *g1gc_head(g1gc_value object) { return g1gc_fields(object) + 1; }
static inline size_t g1gc_length(g1gc_value object) { return *g1gc_fields(object); }

static inline void *g1gc_tail(g1gc_value object, const g1gc_shape *shape) {
    return (void *)((object & ~G1GC_TAG_MASK) + shape->fixed_bytes);
}

static inline uintptr_t *g1gc_inline_start(g1gc_value object) { return g1gc_fields(object) - 1; }

static inline uintptr_t g1gc_inline_header(g1gc_value object) {
    return __atomic_load_n(g1gc_inline_start(object), __ATOMIC_RELAXED);
}

static inline bool g1gc_has_shape(g1gc_value object, const g1gc_shape *shape) {
    return (g1gc_inline_header(object) & G1GC_SHAPE_MASK) == shape->header;
}

static inline g1gc_value g1gc_read(const g1gc_value *slot) { return __atomic_load_n(slot, __ATOMIC_ACQUIRE); }

/* Appends `entry` if it is wanted, without a branch on that. Says whether the log is now full. */
static inline bool g1gc_inline_append(struct g1gc_log *log, bool wanted, uintptr_t entry) {
    size_t length = log->length;
    log->entries[length] = entry;
    log->length = length + wanted;
    return length + wanted == G1GC_LOG_CAPACITY;
}

static inline bool g1gc_inline_is_marking(const g1gc_thread *thread) { return thread->mode == G1GC_MODE_MARKING; }

static inline void g1gc_inline_keep_alive(g1gc_thread *thread, g1gc_value old) {
    if (g1gc_inline_append(&thread->overwritten, g1gc_is_reference(thread, old), old))
        g1gc_slow_hand_over_overwritten(thread);
}

static inline unsigned g1gc_inline_attributes(const g1gc_thread *thread, uintptr_t address) {
    return __atomic_load_n((const uint8_t *)(thread->attributes + (address >> thread->region_shift)), __ATOMIC_RELAXED);
}

static inline void g1gc_inline_after_store(g1gc_thread *thread, g1gc_value *slot, g1gc_value value) {
    uintptr_t address = (uintptr_t)slot;
    if ((address ^ value) >= thread->local_span && g1gc_is_reference(thread, value)) {
        unsigned reason =
            g1gc_inline_attributes(thread, address) >> G1GC_SOURCE_SHIFT & g1gc_inline_attributes(thread, value);
        if (g1gc_inline_append(&thread->stores, reason != 0, address | reason)) g1gc_slow_hand_over_stores(thread);
    }
}

static inline void g1gc_write(g1gc_thread *thread, g1gc_value *slot, g1gc_value value) {
    if (g1gc_inline_is_marking(thread)) g1gc_inline_keep_alive(thread, g1gc_read(slot));
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    g1gc_inline_after_store(thread, slot, value);
}

/* Logging late is safe: marking cannot end before this thread's next safepoint. */
static inline void g1gc_inline_after_exchange(g1gc_thread *thread, g1gc_value *slot, g1gc_value old, g1gc_value value) {
    if (g1gc_inline_is_marking(thread)) g1gc_inline_keep_alive(thread, old);
    g1gc_inline_after_store(thread, slot, value);
}

static inline g1gc_value g1gc_swap(g1gc_thread *thread, g1gc_value *slot, g1gc_value value) {
    g1gc_value old = __atomic_exchange_n(slot, value, __ATOMIC_ACQ_REL);
    g1gc_inline_after_exchange(thread, slot, old, value);
    return old;
}

static inline bool g1gc_compare_exchange(g1gc_thread *thread, g1gc_value *slot, g1gc_value *expected,
                                         g1gc_value value) {
    if (!__atomic_compare_exchange_n(slot, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return false;
    g1gc_inline_after_exchange(thread, slot, *expected, value);
    return true;
}

/* Makes a weak reference or an ephemeron with `held` in word `place`, if `referent` is an object and there is room. */
static inline bool g1gc_inline_weak_new(g1gc_thread *thread, uintptr_t header, g1gc_value referent, size_t place,
                                        g1gc_value held, g1gc_value *weak) {
    uintptr_t *start;
    if (!g1gc_is_reference(thread, referent) || !g1gc_inline_bump(thread, 8 * G1GC_WEAK_WORDS, &start)) return false;
    memset(start, 0, 8 * G1GC_WEAK_WORDS);
    start[0] = header;
    start[G1GC_REFERENT] = referent & ~G1GC_TAG_MASK;
    start[place] = held;
    *weak = (g1gc_value)start;
    return true;
}

/* Whether `weak` began with `header`, and no cycle needs to hear of a read. */
static inline bool g1gc_inline_is_free_to_read(const g1gc_thread *thread, g1gc_value weak, uintptr_t header) {
    return thread->mode == G1GC_MODE_IDLE && g1gc_is_reference(thread, weak) &&
           (g1gc_inline_header(weak) & G1GC_SHAPE_MASK) == header;
}

static inline g1gc_status g1gc_weak_new(g1gc_thread *thread, g1gc_value referent, g1gc_value queue, g1gc_value token,
                                        g1gc_value *weak) {
    if (!queue && g1gc_inline_weak_new(thread, g1gc_inline_weak_header, referent, G1GC_TOKEN, token, weak))
        return G1GC_OK;
    g1gc_value made;
    return g1gc_inline_deliver(g1gc_slow_weak_new(thread, referent, queue, token, &made), &made, weak);
}

static inline g1gc_status g1gc_weak_get(g1gc_thread *thread, g1gc_value weak, g1gc_value *referent) {
    if (G1GC_UNLIKELY(!g1gc_inline_is_free_to_read(thread, weak, g1gc_inline_weak_header))) {
        g1gc_value found;
        return g1gc_inline_deliver(g1gc_slow_weak_get(thread, weak, &found), &found, referent);
    }
    *referent = g1gc_read(g1gc_inline_start(weak) + G1GC_REFERENT);
    return G1GC_OK;
}

static inline g1gc_status g1gc_ephemeron_new(g1gc_thread *thread, g1gc_value key, g1gc_value value,
                                             g1gc_value *ephemeron) {
    uintptr_t header = g1gc_inline_ephemeron_header;
    if (G1GC_UNLIKELY(!g1gc_inline_weak_new(thread, header, key, G1GC_EPHEMERON_VALUE, value, ephemeron))) {
        g1gc_value made;
        return g1gc_inline_deliver(g1gc_slow_ephemeron_new(thread, key, value, &made), &made, ephemeron);
    }
    if (!(g1gc_inline_header(key) & G1GC_EPHEMERON_KEY))
        __atomic_fetch_or(g1gc_inline_start(key), G1GC_EPHEMERON_KEY, __ATOMIC_RELAXED);
    return G1GC_OK;
}

static inline g1gc_status g1gc_ephemeron_get(g1gc_thread *thread, g1gc_value ephemeron, g1gc_value *key,
                                             g1gc_value *value) {
    if (G1GC_UNLIKELY(!g1gc_inline_is_free_to_read(thread, ephemeron, g1gc_inline_ephemeron_header))) {
        g1gc_value found, held;
        g1gc_status status = g1gc_slow_ephemeron_get(thread, ephemeron, &found, &held);
        return g1gc_inline_deliver(g1gc_inline_deliver(status, &held, value), &found, key);
    }
    const g1gc_value *start = g1gc_inline_start(ephemeron), found = g1gc_read(start + G1GC_REFERENT);
    *value = found ? g1gc_read(start + G1GC_EPHEMERON_VALUE) : G1GC_NULL;
    *key = found;
    return G1GC_OK;
}

#ifdef __cplusplus
}
#endif

#endif
