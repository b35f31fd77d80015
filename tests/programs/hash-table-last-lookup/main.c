#include <stdio.h>
#include <stdlib.h>

struct item {
    unsigned key;
    struct item *next;
};

static struct item *buckets[8], *recent;

static struct item *find(unsigned key)
{
    if (recent && recent->key == key) // expect: use-after-free
        return recent;
    struct item *it = buckets[key % 8];
    while (it && it->key != key)
        it = it->next;
    return recent = it;
}

static void drop_first(unsigned key)
{
    struct item *it = buckets[key % 8];
    if (!it)
        return;
    buckets[key % 8] = it->next;
    free(it);
}

int main(void)
{
    char op;
    unsigned key;
    while (scanf(" %c%u", &op, &key) == 2) {
        struct item *it;
        if (op == '+' && (it = malloc(sizeof *it))) {
            *it = (struct item){key, buckets[key % 8]};
            buckets[key % 8] = it;
        } else if (op == '-') {
            drop_first(key);
        } else if (op == '?') {
            puts(find(key) ? "yes" : "no");
        }
    }
    for (unsigned b = 0; b < 8; b++)
        while (buckets[b])
            drop_first(b);
    return 0;
}
