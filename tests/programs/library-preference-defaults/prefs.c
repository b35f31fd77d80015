#include <stdlib.h>
#include <string.h>
#include "prefs.h"

static const char *const keys[] = {"colour", "size", "font"};

struct prefs {
    char *values[3];
};

struct prefs *prefs_new(void)
{
    struct prefs *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    p->values[0] = strdup("black"); // expect: memory-leak
    if (!p->values[0]) {
        free(p);
        return NULL;
    }
    return p;
}

int prefs_set(struct prefs *p, const char *key, const char *value)
{
    for (int i = 0; i < 3; i++)
        if (strcmp(key, keys[i]) == 0)
            return !p->values[i] && (p->values[i] = strdup(value)) ? 0 : -1;
    return -1;
}

void prefs_free(struct prefs *p)
{
    for (int i = 1; i < 3; i++)
        free(p->values[i]);
    free(p);
}
