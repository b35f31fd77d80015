struct backlog;

/* Holds the tickets 1, 2 and 3 to begin with. */
struct backlog *backlog_new(void);
/* Drops up to `count` of the oldest tickets; returns the oldest that is left, or 0. */
int backlog_skip(struct backlog *b, unsigned count);
void backlog_free(struct backlog *b);
