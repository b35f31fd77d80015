#include <assert.h>
#include <stdio.h>

static unsigned stack[8];
static int depth;

static unsigned pop(void)
{
    assert(depth > 0);
    return stack[--depth];
}

static void push(unsigned v)
{
    if (depth < 8)
        stack[depth++] = v;
}

int main(void)
{
    int c;
    while ((c = getchar()) != EOF) {
        if (c >= '0' && c <= '9') {
            push((unsigned)(c - '0'));
        } else if (depth >= 2 && (c == '+' || c == 's')) {
            unsigned a = pop(), b = pop();
            push(c == '+' ? a + b : a);
            if (c == 's')
                push(b);
        }
    }
    printf("depth %d\n", depth);
    return 0;
}
