#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    size_t size = 4;
    unsigned char *seen = calloc(size, 1);
    if (!seen)
        return 1;
    for (int i = 1; i < argc; i++) {
        size_t id = strtoul(argv[i], NULL, 10) % 256;
        if (id >= size) {
            unsigned char *grown = realloc(seen, id + 1);
            if (!grown)
                break;
            seen = grown;
            size = id + 1;
        }
        if (seen[id]) // expect: uninitialized-read
            printf("%zu repeats\n", id);
        seen[id] = 1;
    }
    free(seen);
    return 0;
}
