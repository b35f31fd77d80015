/* The part of KLEE's interface that makes sense in a native run. */
#ifndef HABEAS_KLEE_H
#define HABEAS_KLEE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills the object from the test in $KTEST_FILE, whose next object must have this name and size. */
void klee_make_symbolic(void *address, size_t size, const char *name);

/* A number from the test. klee_range's is at least `begin` and less than `end`. */
int klee_int(const char *name);
int klee_range(int begin, int end, const char *name);

/* Ends a run that breaks the condition. */
void klee_assume(uintptr_t condition);

__attribute__((noreturn)) void klee_silent_exit(int status);
__attribute__((noreturn)) void klee_abort(void);

#ifdef __cplusplus
}
#endif

#include <assert.h>
#define klee_assert(condition) assert(condition)

#endif
