#include <stddef.h>

typedef struct sink sink;

sink *sink_open(void);
int sink_write(sink *s, const char *text);
size_t sink_close(sink *s);
