#include <stdio.h>
#include <stdlib.h>

struct buffer {
    char *data;
    size_t used, capacity;
};

static int put(struct buffer *b, char c)
{
    if (b->used == b->capacity) {
        size_t capacity = b->capacity ? b->capacity * 2 : 16;
        char *grown = realloc(b->data, capacity);
        if (!grown)
            return -1;
        b->data = grown;
        b->capacity = capacity;
    }
    b->data[b->used++] = c;
    return 0;
}

static int put_counted(struct buffer *b, const char *text)
{
    if (put(b, 0) != 0)
        return -1;
    char *length = &b->data[b->used - 1];
    size_t n = 0;
    for (; text[n] && n < 100; n++)
        if (put(b, text[n]) != 0)
            return -1;
    *length = (char)n; // expect: use-after-free
    return 0;
}

int main(int argc, char **argv)
{
    struct buffer b = {0};
    if (argc > 1 && put_counted(&b, argv[1]) == 0)
        fwrite(b.data, 1, b.used, stdout);
    free(b.data);
    return 0;
}
