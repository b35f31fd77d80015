/* Prints what the C library makes of the arguments and of standard input. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jmp_buf recover;

static int sign(int order) { return (order > 0) - (order < 0); }
static long position(const char *found, const char *text) { return found ? found - text : -1; }
static int by_value(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }
static void farewell(void) { puts("farewell"); }

static void say(const char *format, ...)
{
    char line[24];
    va_list values;
    va_start(values, format);
    int first = va_arg(values, int), length = vsnprintf(line, sizeof line, format, values);
    va_end(values);
    printf("%d %d %s\n", first, length, line);
}

static void strings(const char *a, const char *b)
{
    char joined[256], padded[6], *rest, *copy = strdup(a);
    printf("%zu %zu %zu %zu\n", strlen(a), strnlen(a, 3), strspn(a, b), strcspn(a, b));
    printf("%d %d %d\n", sign(strcmp(a, b)), sign(strncmp(a, b, 2)), sign(strcasecmp(a, b)));
    printf("%ld %ld %ld\n", position(strchr(a, *b), a), position(strrchr(a, '9'), a), position(strstr(a, b), a));
    printf("%ld %ld\n", position(strpbrk(a, b), a), position(memchr(a, 'a', strlen(a)), a));
    strncat(strcat(strcpy(joined, a), ","), b, 3);
    fwrite(strncpy(padded, b, sizeof padded), 1, sizeof padded, stdout);
    memmove(joined + 1, joined, strlen(joined) + 1);
    for (char *token = strtok_r(joined, ", ", &rest); token; token = strtok_r(NULL, ", ", &rest))
        puts(token);
    qsort(copy, strlen(copy), 1, by_value);
    printf("%s %d\n", copy, bsearch("a", copy, strlen(copy), 1, by_value) != NULL);
    free(copy);
    for (; *a; a++)
        printf("%d%d%d%c", isalpha((unsigned char)*a), (isspace)((unsigned char)*a), ispunct(*a), toupper(*a));
}

static void numbers(const char *text)
{
    char *end, word[8] = "";
    int first = 0, second = 0, count;
    for (int base = 0; base <= 16; base += 8) {
        errno = 0;
        long value = strtol(text, &end, base);
        printf("\n%ld %ld %d %lu", value, end - text, errno, strtoul(text, NULL, base));
    }
    double real = strtod(text, &end);
    printf("\n%g %.3e %10.2f %.17g %ld %g\n", real, real, real, real, end - text, floor(sqrt(fabs(real))));
    int n = atoi(text);
    printf("%5d|%-5d|%05d|%+.3d|%#x|%#o|%hhu|%*.*s|%%\n", n, n, n, n, n, n, (unsigned char)n, n % 9, n & 3, text);
    say("%s and %ld", n, text, 1L << 40);
    count = sscanf(text, "%d,%d%7[^ a-c]", &first, &second, word);
    printf("%d %d %d %s\n", count, first, second, word);
}

static void options(int argc, char **argv)
{
    static const struct option names[] = {{"size", required_argument, NULL, 's'}, {NULL, 0, NULL, 0}};
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "ab:c::", names, NULL)) != -1;)
        printf("-%c %s\n", option, option != '?' && optarg ? optarg : "");
    while (optind < argc)
        puts(argv[optind++]);
}

static void streams(void)
{
    char line[8], *whole = NULL;
    size_t room = 0;
    FILE *file = fopen("notes", "w+");
    printf("%d\n", ungetc(getchar(), stdin));
    if (fgets(line, sizeof line, stdin))
        fputs(line, file);
    if (scanf("%7s", line) == 1)
        fprintf(file, "<%s>", line);
    if (getline(&whole, &room, stdin) > 0)
        fputs(whole, file);
    free(whole);
    size_t got = fread(line, 2, 3, stdin);
    printf("%zu %d %ld\n", got, feof(stdin), ftell(file));
    fseek(file, 1, SEEK_SET);
    for (int c; (c = fgetc(file)) != EOF;)
        putchar(c);
    fclose(file);
    printf("%d", remove("notes"));
    printf("%d\n", access("notes", F_OK));
}

int main(int argc, char **argv)
{
    atexit(farewell);
    strings(argv[1], argv[2]);
    numbers(argv[1]);
    options(argc, argv);
    streams();
    int jumped = setjmp(recover);
    if (!jumped)
        longjmp(recover, argc - 3);
    exit(jumped);
}
