struct document;

struct document *document_new(void);
/* An empty title keeps the current one. */
int document_retitle(struct document *d, const char *title);
void document_free(struct document *d);
