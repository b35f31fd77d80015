#include <stdlib.h>
#include <string.h>
#include "document.h"

struct document {
    char *title;
    unsigned revision;
};

struct document *document_new(void)
{
    struct document *d = calloc(1, sizeof *d);
    if (d && !(d->title = strdup("Untitled"))) {
        free(d);
        return NULL;
    }
    return d;
}

int document_retitle(struct document *d, const char *title)
{
    const char *wanted = *title || !d->title ? title : d->title;
    free(d->title);
    d->title = strdup(wanted); // expect: use-after-free
    d->revision++;
    return d->title ? 0 : -1;
}

void document_free(struct document *d)
{
    free(d->title);
    free(d);
}
