#include <string.h>
#include "catalog.h"

static const struct catalog catalogs[] = {{"en", "Hello"}, {"de", "Hallo"}, {"fr", "Salut"}};
const struct catalog *active_catalog = &catalogs[0];

void catalog_select(const char *code)
{
    const struct catalog *match = NULL;
    for (size_t i = 0; i < 3; i++)
        if (strncmp(code, catalogs[i].code, 2) == 0)
            match = &catalogs[i];
    active_catalog = match;
}
