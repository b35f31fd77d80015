#include <stdlib.h>
#include "pager.h"

enum { CHROME = 2 };

struct pager {
    unsigned lines, rows;
};

struct pager *pager_new(unsigned lines)
{
    struct pager *p = malloc(sizeof *p);
    if (p)
        *p = (struct pager){lines, 24 - CHROME};
    return p;
}

int pager_resize(struct pager *p, unsigned height)
{
    if (height <= CHROME || height > 500)
        return -1;
    p->rows = height - CHROME;
    return 0;
}

unsigned pager_finish(struct pager *p)
{
    unsigned pages = p->lines / p->rows;
    free(p);
    return pages;
}
