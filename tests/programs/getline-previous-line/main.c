#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    const char *title = NULL;
    int initial = 0;

    while (getline(&line, &capacity, stdin) > 0) {
        if (!title)
            title = line;
        initial = title[0]; // expect: use-after-free
        printf("%c: %zu bytes\n", initial, strlen(line));
    }
    free(line);
    return 0;
}
