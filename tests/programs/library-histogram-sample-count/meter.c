#include <stdlib.h>
#include "meter.h"

struct meter {
    unsigned *buckets;
    unsigned samples;
    int detailed;
};

struct meter *meter_open(int detailed)
{
    struct meter *m = calloc(1, sizeof *m);
    if (m)
        m->detailed = detailed;
    return m;
}

int meter_record(struct meter *m, unsigned value)
{
    if (!m->detailed)
        return 0;
    if (!m->buckets && !(m->buckets = calloc(16, sizeof *m->buckets)))
        return -1;
    m->buckets[value % 16]++;
    m->samples++;
    return 0;
}

unsigned meter_close(struct meter *m)
{
    unsigned zeros = 0;
    if (m->detailed && m->samples > 0)
        zeros = m->buckets[0];
    free(m->buckets);
    free(m);
    return zeros;
}
