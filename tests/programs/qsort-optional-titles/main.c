#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct track {
    const char *title;
    int number;
};

static int by_title(const void *a, const void *b)
{
    const struct track *x = a, *y = b;
    return strcmp(x->title, y->title); // expect: null-dereference
}

int main(int argc, char **argv)
{
    struct track tracks[8];
    size_t count = 0;
    for (int i = 1; i < argc && count < 8; i++) {
        tracks[count].title = strcmp(argv[i], "-") ? argv[i] : NULL;
        tracks[count++].number = i;
    }
    qsort(tracks, count, sizeof tracks[0], by_title);
    for (size_t i = 0; i < count; i++)
        printf("%d %s\n", tracks[i].number, tracks[i].title ? tracks[i].title : "untitled");
    return 0;
}
