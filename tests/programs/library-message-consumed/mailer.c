#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int transmit(char *message)
{
    size_t n = strlen(message);
    if (n > 32) {
        free(message);
        return -2;
    }
    if (puts(message) == EOF)
        return -1;
    free(message);
    return 0;
}

int mailer_send(const char *body)
{
    char *message = strdup(body);
    if (!message)
        return -1;
    int rc = transmit(message);
    if (rc < 0)
        free(message); // expect: double-free
    return rc;
}
