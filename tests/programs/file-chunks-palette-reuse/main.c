#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int count_palettes(FILE *in)
{
    char magic[4];
    unsigned char *palette = NULL;
    int seen = 0, loaded = 0, chunk;

    if (fread(magic, 1, 4, in) != 4 || memcmp(magic, "PAL1", 4) != 0)
        return -1;
    while (seen < 100 && (chunk = fgetc(in)) != EOF && chunk != 'E') {
        if (chunk == 'P' && !loaded) {
            palette = calloc(16, 3);
            if (!palette)
                goto out;
            loaded = 1;
            seen++;
        } else if (chunk == 'R' && loaded) {
            free(palette);
            loaded = 0;
        }
    }
out:
    if (seen)
        free(palette); // expect: double-free
    return seen;
}

int main(int argc, char **argv)
{
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    printf("%d palettes\n", count_palettes(in));
    fclose(in);
    return 0;
}
