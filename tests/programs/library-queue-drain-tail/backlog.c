#include <stdlib.h>
#include "backlog.h"

struct ticket {
    int id;
    struct ticket *next;
};

struct backlog {
    struct ticket *head;
    struct ticket slots[3];
};

struct backlog *backlog_new(void)
{
    struct backlog *b = calloc(1, sizeof *b);
    for (int i = 2; b && i >= 0; i--) {
        b->slots[i] = (struct ticket){i + 1, b->head};
        b->head = &b->slots[i];
    }
    return b;
}

int backlog_skip(struct backlog *b, unsigned count)
{
    if (!b->head)
        return 0;
    while (count-- > 0 && b->head)
        b->head = b->head->next;
    return b->head->id; // expect: null-dereference
}

void backlog_free(struct backlog *b)
{
    free(b);
}
