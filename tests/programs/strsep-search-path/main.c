#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int mentions_current_directory(const char *search_path)
{
    char *rest = strdup(search_path);
    char *start = rest, *part;
    if (!rest)
        return -1;
    while ((part = strsep(&rest, ":")) != NULL) {
        if (strcmp(part, ".") == 0) {
            free(part); // expect: invalid-free
            return 1;
        }
    }
    free(start);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    printf("%d\n", mentions_current_directory(argv[1]));
    return 0;
}
