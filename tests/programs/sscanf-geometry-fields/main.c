#include <stdio.h>

struct size {
    int width, height;
};

static int parse_size(const char *text, struct size *out)
{
    return sscanf(text, "%4dx%4d", &out->width, &out->height) >= 1;
}

int main(int argc, char **argv)
{
    struct size s;
    if (argc < 2 || !parse_size(argv[1], &s))
        return 2;
    if (s.height > s.width) // expect: uninitialized-read
        puts("portrait");
    else
        puts("landscape");
    return 0;
}
