#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *lock_name;

static void release_lock(void)
{
    if (lock_name)
        fputs("lock released\n", stderr);
    free(lock_name); // expect: double-free
}

int main(int argc, char **argv)
{
    if (atexit(release_lock) != 0)
        return 1;
    lock_name = strdup("daemon.lock");
    if (!lock_name)
        return 1;
    if (argc > 1 && strcmp(argv[1], "--stop") == 0) {
        release_lock();
        return 0;
    }
    printf("holding %s\n", lock_name);
    return 0;
}
