#include <stdio.h>

enum state { TEXT, OPEN, NAME, VALUE };

struct tag {
    int letters, digits;
};

int main(void)
{
    struct tag storage = {0, 0}, *tag = NULL;
    enum state state = TEXT;
    int c;
    for (int n = 0; n < 4096 && (c = getchar()) != EOF; n++) {
        switch (state) {
        case TEXT:
            if (c == '<')
                state = OPEN;
            break;
        case OPEN:
            if (c != '/')
                tag = &storage;
            state = NAME;
            break;
        case NAME:
            if (c == '=' && tag)
                state = VALUE;
            else if (c == '>')
                state = TEXT, tag = NULL;
            else if (tag)
                tag->letters++;
            break;
        case VALUE:
            if (c == '>')
                state = TEXT, tag = NULL;
            else
                tag->digits++;
            break;
        }
    }
    printf("%d %d\n", storage.letters, storage.digits);
    return 0;
}
