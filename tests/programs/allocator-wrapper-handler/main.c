#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void stop(size_t size)
{
    fprintf(stderr, "out of memory (%zu bytes)\n", size);
    exit(1);
}

static void (*on_exhaustion)(size_t) = stop;

static void *allocate(size_t size)
{
    void *p = malloc(size);
    if (!p)
        on_exhaustion(size);
    return p;
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "level";
    size_t n = strlen(word);
    char *reversed = allocate(n + 1);
    for (size_t i = 0; i < n; i++)
        reversed[i] = word[n - 1 - i];
    reversed[n] = '\0';
    puts(reversed);
    free(reversed);
    return 0;
}
