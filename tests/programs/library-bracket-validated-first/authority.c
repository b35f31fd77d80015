#include <stdlib.h>
#include <string.h>

static const char *skip_host(const char *text)
{
    if (text[0] == '[')
        return strchr(text, ']');
    return text + strcspn(text, ":");
}

static int well_formed(const char *text)
{
    return text && (text[0] != '[' || strchr(text, ']') != NULL);
}

long authority_port(const char *text)
{
    if (!well_formed(text))
        return -1;
    const char *rest = skip_host(text);
    if (*rest == ']') // known-false: null-dereference
        rest++;
    if (*rest != ':')
        return 80;
    char *end;
    long port = strtol(rest + 1, &end, 10);
    return *end || port < 1 || port > 65535 ? -1 : port;
}
