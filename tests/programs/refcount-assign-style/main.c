#include <stdio.h>
#include <stdlib.h>

struct style {
    int refs, size;
};

static struct style *style_new(int size)
{
    struct style *s = malloc(sizeof *s);
    if (!s)
        exit(1);
    *s = (struct style){1, size};
    return s;
}

static void style_unref(struct style *s)
{
    if (--s->refs == 0)
        free(s);
}

static void assign(struct style **slot, struct style *s)
{
    style_unref(*slot);
    s->refs++; // expect: use-after-free
    *slot = s;
}

int main(int argc, char **argv)
{
    struct style *cells[2] = {style_new(10), style_new(14)};
    int from = argc > 1 ? atoi(argv[1]) & 1 : 1;
    assign(&cells[0], cells[from]);
    printf("%d %d\n", cells[0]->size, cells[1]->size);
    style_unref(cells[0]);
    style_unref(cells[1]);
    return 0;
}
