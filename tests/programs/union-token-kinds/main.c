#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct token {
    enum { NUMBER, KEYWORD, NAME } kind;
    union {
        long number;
        const char *keyword;
        char *name;
    };
};

static char keywords[][8] = {"if", "else"};

static struct token scan(const char *text)
{
    long number;
    if (sscanf(text, "%9ld", &number) == 1)
        return (struct token){NUMBER, .number = number};
    for (int i = 0; i < 2; i++)
        if (strcmp(text, keywords[i]) == 0)
            return (struct token){KEYWORD, .keyword = keywords[i]};
    return (struct token){NAME, .name = strdup(text)};
}

static void token_drop(struct token t)
{
    if (t.kind != NUMBER)
        free(t.name); // expect: invalid-free
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct token t = scan(argv[i]);
        printf("kind %d\n", t.kind);
        token_drop(t);
    }
    return 0;
}
