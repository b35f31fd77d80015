#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void release_all(int count, ...)
{
    va_list ap;
    va_start(ap, count);
    while (count-- > 0)
        free(va_arg(ap, char *)); // expect: double-free
    va_end(ap);
}

int main(int argc, char **argv)
{
    char *user = strdup("guest");
    char *group = strdup("users");
    char *shown = argc > 1 ? strdup(argv[1]) : user;
    if (user && group && shown)
        printf("%s (%s:%s)\n", shown, user, group);
    release_all(3, user, group, shown);
    return 0;
}
