#include <stdio.h>
#include <string.h>

static int probe(const char *host)
{
    char command[128];
    if (strpbrk(host, "|&"))
        return -1;
    snprintf(command, sizeof command, "getent hosts %.80s", host);
    FILE *answer = popen(command, "r"); // expect: command-injection
    return answer ? pclose(answer) : -1;
}

int main(int argc, char **argv)
{
    char line[96];
    int failures = 0;
    FILE *list = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!list)
        return 2;
    while (fgets(line, sizeof line, list)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "host=", 5) == 0)
            failures += probe(line + 5) != 0;
    }
    fclose(list);
    return failures != 0;
}
