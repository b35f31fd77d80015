#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char *prefix = NULL;
    int width = 8, c;
    while ((c = getopt(argc, argv, "p:w")) != -1) {
        if (c == 'p') {
            prefix = strdup(optarg); // expect: memory-leak
        } else if (c == 'w') {
            width = 16;
        } else {
            free(prefix);
            return 2;
        }
    }
    printf("%*s\n", width, prefix ? prefix : "-");
    free(prefix);
    return 0;
}
