#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct config {
    char *host;
    int retries;
};

static struct config derive(const struct config *base, int retries)
{
    struct config c = *base;
    c.retries = retries;
    return c;
}

static void config_clear(struct config *c)
{
    free(c->host); // expect: double-free
    c->host = NULL;
}

int main(int argc, char **argv)
{
    struct config base = {strdup("mirror"), 1}, job = {NULL, 0};
    if (!base.host)
        return 1;
    if (argc > 1)
        job = derive(&base, atoi(argv[1]));
    if (argc > 2)
        job.host = strdup(argv[2]);
    printf("%d retries\n", job.retries);
    config_clear(&job);
    config_clear(&base);
    return 0;
}
