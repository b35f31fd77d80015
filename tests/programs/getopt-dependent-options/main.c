#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct options {
    const char *output;
    unsigned compress : 1;
    unsigned verbose : 1;
};

static int wants_gzip(const struct options *o)
{
    return o->compress && strstr(o->output, ".gz") != NULL;
}

int main(int argc, char **argv)
{
    struct options o = {0};
    int c;
    while ((c = getopt(argc, argv, "o:vz")) != -1) {
        switch (c) {
        case 'o': o.output = optarg; break;
        case 'v': o.verbose = 1; break;
        case 'z': o.compress = 1; break;
        default: return 2;
        }
    }
    if (o.compress > (o.output != NULL)) {
        fputs("-z needs -o\n", stderr);
        return 2;
    }
    if (o.verbose)
        printf("writing to %s\n", o.output ? o.output : "stdout");
    puts(wants_gzip(&o) ? "gzip" : "plain");
    return 0;
}
