struct idset;

/* A new set holds the reserved id 0. */
struct idset *idset_new(void);
int idset_add(struct idset *s, int id);
void idset_free(struct idset *s);
