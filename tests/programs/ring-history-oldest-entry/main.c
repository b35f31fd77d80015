#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT = 12 };

int main(void)
{
    char *history[KEPT] = {0};
    const char *first = NULL;
    char line[64];
    unsigned count = 0;

    while (fgets(line, sizeof line, stdin)) {
        char *copy = strdup(line);
        if (!copy)
            break;
        free(history[count % KEPT]);
        history[count++ % KEPT] = copy;
        first = history[count < KEPT ? 0 : count % KEPT];
    }
    if (first)
        printf("%u lines, starting with '%c'\n", count, *first);
    for (int i = 0; i < KEPT; i++)
        free(history[i]);
    return 0;
}
