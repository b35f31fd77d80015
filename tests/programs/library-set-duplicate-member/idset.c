#include <stdlib.h>
#include "idset.h"

struct idset {
    int id;
    struct idset *child[2];
};

struct idset *idset_new(void)
{
    return calloc(1, sizeof(struct idset));
}

static int attach(struct idset *at, struct idset *n)
{
    if (n->id == at->id)
        return 0;
    struct idset **slot = &at->child[n->id > at->id];
    if (*slot)
        return attach(*slot, n);
    *slot = n;
    return 1;
}

int idset_add(struct idset *s, int id)
{
    struct idset *n = calloc(1, sizeof *n); // expect: memory-leak
    if (!n)
        return -1;
    n->id = id;
    return attach(s, n);
}

void idset_free(struct idset *s)
{
    if (!s)
        return;
    idset_free(s->child[0]);
    idset_free(s->child[1]);
    free(s);
}
