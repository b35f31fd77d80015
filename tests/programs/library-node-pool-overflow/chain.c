#include <stdlib.h>

struct link {
    struct link *next;
    unsigned weight;
};

static struct link reserve[4];

unsigned chain_weight(unsigned length)
{
    struct link *head = NULL;
    unsigned made = 0, total = 0;
    if (length > 40)
        return 0;
    for (; made < length; made++) {
        struct link *l = made < 4 ? &reserve[made] : malloc(sizeof *l);
        if (!l)
            break;
        *l = (struct link){head, made};
        head = l;
    }
    while (head) {
        struct link *l = head;
        head = l->next;
        total += l->weight;
        if (made-- >= 4)
            free(l); // expect: invalid-free
    }
    return total;
}
