#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static FILE *open_stream(const char *path)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW); // expect: resource-leak
    if (fd < 0)
        return NULL;
    return fdopen(fd, "r");
}

long journal_entries(const char *path)
{
    long entries = 0;
    int c;
    FILE *in = open_stream(path);
    if (!in)
        return -1;
    while ((c = fgetc(in)) != EOF)
        entries += c == '\n';
    fclose(in);
    return entries;
}
