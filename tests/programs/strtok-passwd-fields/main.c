#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct account {
    char *name, *uid, *shell;
};

static struct account split(char *line)
{
    struct account a;
    a.name = strtok(line, ":\n");
    a.uid = strtok(NULL, ":\n");
    a.shell = strtok(NULL, ":\n");
    return a;
}

int main(void)
{
    char line[128];
    while (fgets(line, sizeof line, stdin)) {
        struct account a = split(line);
        if (!a.name || !a.uid)
            continue;
        if (a.shell[0] != '/') // expect: null-dereference
            printf("%s (%s) has a relative shell\n", a.name, a.uid);
    }
    return 0;
}
