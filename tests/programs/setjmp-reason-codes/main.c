#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf on_error;
static char *scratch;

static long parse_percent(const char *text)
{
    char *end;
    scratch = strdup(text);
    if (!scratch)
        longjmp(on_error, 1);
    long value = strtol(scratch, &end, 10);
    if (end == scratch)
        longjmp(on_error, 2);
    free(scratch);
    if (value > 100)
        longjmp(on_error, 3);
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    switch (setjmp(on_error)) {
    case 0:
        break;
    case 2:
        free(scratch);
        /* fall through */
    default:
        fputs("not a percentage\n", stderr);
        return 1;
    }
    printf("%ld%%\n", parse_percent(argv[1]));
    return 0;
}
