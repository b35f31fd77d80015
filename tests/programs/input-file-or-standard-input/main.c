#include <stdio.h>
#include <string.h>

static int first_byte(const char *name)
{
    int from_terminal = strcmp(name, "-") == 0;
    FILE *in = from_terminal ? stdin : fopen(name, "rb");
    int c = EOF;
    if (!in)
        goto done;
    c = fgetc(in);
    if (c == '#')
        goto done;
    printf("%s: %d\n", name, c);
done:
    if (in && in != stdin)
        fclose(in);
    return c;
}

int main(int argc, char **argv)
{
    int empty = 0;
    for (int i = 1; i < argc; i++)
        empty += first_byte(argv[i]) == EOF;
    return empty != 0;
}
