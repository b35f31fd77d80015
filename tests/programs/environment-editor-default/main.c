#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct choice {
    char *text;
    unsigned owned : 1;
    unsigned from_user : 1;
};

static struct choice pick_editor(void)
{
    char *value = getenv("VISUAL");
    if (value)
        return (struct choice){strdup(value), 1, 1};
    value = getenv("EDITOR");
    if (value)
        return (struct choice){value, 0, 1};
    return (struct choice){"vi", 0, 0};
}

int main(void)
{
    struct choice editor = pick_editor();
    if (!editor.text)
        return 1;
    printf("%s (%s)\n", editor.text, editor.from_user ? "chosen" : "default");
    if (editor.from_user)
        free(editor.text); // expect: invalid-free
    return 0;
}
