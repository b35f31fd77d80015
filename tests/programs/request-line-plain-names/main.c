#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int acceptable(const char *name)
{
    return name[0] != '/' && strstr(name, "..") == NULL;
}

int main(void)
{
    char line[128], name[64], path[96] = "./";
    if (!fgets(line, sizeof line, stdin) || sscanf(line, "GET %63s", name) != 1)
        return 2;
    if (!acceptable(name))
        return 1;
    strcat(path, "public/");
    strcat(path, name);
    int fd = open(path, O_RDONLY); // known-false: path-traversal
    if (fd < 0)
        return 1;
    puts("200 OK");
    close(fd);
    return 0;
}
