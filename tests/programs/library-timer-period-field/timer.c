#include <stdlib.h>
#include "timer.h"

enum { OFF, ONCE, REPEAT };

struct timer {
    unsigned mode, deadline;
};

struct timer *timer_new(unsigned mode)
{
    struct timer *t = mode <= REPEAT ? malloc(sizeof *t) : NULL;
    if (!t)
        return NULL;
    t->mode = mode;
    if (mode == ONCE)
        t->deadline = 1000;
    return t;
}

int timer_expired(const struct timer *t, unsigned now)
{
    if (t->mode == OFF)
        return 0;
    if (now >= t->deadline) // expect: uninitialized-read
        return 1;
    return 0;
}

void timer_free(struct timer *t)
{
    free(t);
}
