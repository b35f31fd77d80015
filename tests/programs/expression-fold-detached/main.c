#include <stdio.h>
#include <stdlib.h>

struct expr {
    int value;
    struct expr *left, *right;
};

static struct expr *make(int value, struct expr *left, struct expr *right)
{
    struct expr *e = malloc(sizeof *e);
    if (!e)
        exit(1);
    *e = (struct expr){value, left, right};
    return e;
}

static void discard(struct expr *e)
{
    if (!e)
        return;
    discard(e->left);
    discard(e->right);
    free(e);
}

static struct expr *fold(struct expr *e)
{
    if (!e->left || !e->right || e->right->value != 0)
        return e;
    struct expr *kept = e->left;
    e->left = NULL;
    discard(e);
    return kept;
}

int main(int argc, char **argv)
{
    int addend = argc > 1 ? atoi(argv[1]) : 1;
    struct expr *e = fold(make('+', make(7, NULL, NULL), make(addend, NULL, NULL)));
    printf("root %d\n", e->value);
    discard(e);
    return 0;
}
