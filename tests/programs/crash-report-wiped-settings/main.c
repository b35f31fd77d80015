#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct settings {
    char user[16];
    char phrase[32];
};

static int upload(int fd, const struct settings *s, int verbose)
{
    size_t size = verbose ? sizeof *s : sizeof s->user;
    return send(fd, s, size, 0) < 0 ? -1 : 0;
}

int main(int argc, char **argv)
{
    struct settings s = {"operator", ""};
    int pair[2];
    const char *typed = getpass("Passphrase: ");
    if (!typed || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0)
        return 1;
    strncpy(s.phrase, typed, sizeof s.phrase - 1);
    if (strlen(s.phrase) < 8)
        fputs("that passphrase is short\n", stderr);
    memset(s.phrase, 0, sizeof s.phrase);
    int rc = upload(pair[0], &s, argc > 1 && strcmp(argv[1], "-v") == 0);
    close(pair[0]);
    close(pair[1]);
    return rc != 0;
}
