#include <stdlib.h>
#include <string.h>
#include "label.h"

struct header {
    size_t hash;
    size_t length;
};

char *label_new(const char *text)
{
    size_t n = strlen(text);
    struct header *h = malloc(sizeof *h + n + 1);
    if (!h)
        return NULL;
    h->hash = 0;
    h->length = n;
    char *label = memcpy(h + 1, text, n + 1);
    if (strchr(label, ' ')) {
        label_free(label);
        return NULL;
    }
    return label;
}

void label_free(char *label)
{
    if (label)
        free((struct header *)label - 1);
}
