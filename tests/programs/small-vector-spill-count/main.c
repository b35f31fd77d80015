#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INLINE = 8 };

struct stack {
    int *items;
    size_t count;
    int local[INLINE];
};

static int push(struct stack *s, int value)
{
    if (s->count == 64)
        return -1;
    if (s->count == INLINE) {
        int *heap = malloc(64 * sizeof *heap);
        if (!heap)
            return -1;
        s->items = memcpy(heap, s->local, sizeof s->local);
    }
    s->items[s->count++] = value;
    return 0;
}

int main(int argc, char **argv)
{
    struct stack s = {.count = 0};
    s.items = s.local;
    for (const char *p = argc > 1 ? argv[1] : ""; *p && push(&s, *p) == 0; p++)
        ;
    printf("%zu items\n", s.count);
    if (s.count > INLINE)
        free(s.items);
    return 0;
}
