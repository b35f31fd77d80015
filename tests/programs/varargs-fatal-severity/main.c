#include <stdio.h>
#include "log.h"

static FILE *open_input(const char *path)
{
    FILE *in = fopen(path, "r");
    if (!in)
        report(SEV_ERROR, "cannot open %s\n", path);
    return in;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        report(SEV_FATAL, "usage: first FILE\n");
    FILE *in = open_input(argv[1]);
    int first = fgetc(in); // expect: null-dereference
    fclose(in);
    printf("first byte %d\n", first);
    return 0;
}
