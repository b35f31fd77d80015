#include <stdlib.h>
#include "sink.h"

struct counters {
    size_t bytes;
};

struct sink {
    struct counters *counters;
    unsigned failed : 1;
};

sink *sink_open(void)
{
    sink *s = calloc(1, sizeof *s);
    if (s && !(s->counters = calloc(1, sizeof *s->counters))) {
        free(s);
        s = NULL;
    }
    return s;
}

int sink_write(sink *s, const char *text)
{
    for (; !s->failed && *text; text++) {
        s->counters->bytes++;
        if (*text == 0x1b) {
            s->failed = 1;
            free(s->counters);
        }
    }
    return s->failed ? -1 : 0;
}

size_t sink_close(sink *s)
{
    size_t total = s->failed ? 0 : s->counters->bytes;
    if (!s->failed)
        free(s->counters);
    free(s);
    return total;
}
