struct pager;

struct pager *pager_new(unsigned lines);
int pager_resize(struct pager *p, unsigned height);
/* Frees the pager and returns how many pages it held. */
unsigned pager_finish(struct pager *p);
