#include <stdio.h>
#include <string.h>

struct codec {
    const char *name;
    int (*encode)(int);
    const int *trailer;
};

static int identity(int c) { return c; }
static int doubled(int c) { return c * 2; }

static const int raw_trailer[] = {0}, rle_trailer[] = {255};

static const struct codec codecs[] = {
    {.name = "raw", .encode = identity, .trailer = raw_trailer},
    {.name = "rle", .encode = identity, .trailer = rle_trailer},
    {.name = "hex", .encode = doubled},
};

static void finish(struct codec c)
{
    printf("%d\n", c.encode(c.trailer[0])); // expect: null-dereference
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof codecs / sizeof *codecs; i++) {
        if (strcmp(argv[1], codecs[i].name) != 0)
            continue;
        printf("%d\n", codecs[i].encode('a'));
        if (argc > 2)
            finish(codecs[i]);
    }
    return 0;
}
