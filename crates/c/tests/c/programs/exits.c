/* Threads exit while attached, and then the process exits without destroying the heap. The arguments are its flags. */

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { THREADS = 300, PAUSES = 20 };

static void *exit_attached(void *is_blocking) {
    static runtime self;
    attach(&self);
    new_cell(&self, 1, G1GC_NULL);
    if (is_blocking) OK(g1gc_begin_blocking(self.thread));
    return NULL;
}

static void collect(void) {
    runtime self;
    attach(&self);
    OK(g1gc_collect(self.thread, G1GC_COLLECT_FULL));
    OK(g1gc_detach(self.thread));
}

int main(int count, char **arguments) {
    runtime self;
    int status = 1;
    start(&self, (const char *const *)arguments + 1, (size_t)count - 1);
    OK(g1gc_detach(self.thread));

    for (int started = 0; started < THREADS; started++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, exit_attached, started % 2 ? &self : NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    CHECK(statistics().pauses == 0 && statistics().used_bytes <= 256 << 10);

    for (int pause = 0; pause < PAUSES; pause++) collect();
    /* The child must neither wait for the parent's writer nor write its events again. */
    if (fork() == 0) exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    exit(0);
}
