#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 4 };

struct playlist {
    char *names[SLOTS];
    size_t count;
};

static void remove_at(struct playlist *p, size_t at)
{
    free(p->names[at]);
    p->count--;
    memmove(&p->names[at], &p->names[at] + 1, (p->count - at) * sizeof p->names[0]);
}

int main(int argc, char **argv)
{
    struct playlist p = {{NULL}, 0};
    while (p.count < SLOTS && (p.names[p.count] = strdup("track")))
        p.count++;
    size_t at = argc > 1 ? strtoul(argv[1], NULL, 10) : SLOTS;
    if (at < p.count)
        remove_at(&p, at);
    printf("%zu tracks\n", p.count);
    for (size_t i = 0; i < SLOTS; i++)
        free(p.names[i]); // expect: double-free
    return 0;
}
