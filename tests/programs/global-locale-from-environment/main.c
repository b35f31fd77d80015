#include <stdio.h>
#include <stdlib.h>
#include "catalog.h"

int main(void)
{
    const char *lang = getenv("APP_LANG");
    if (lang && *lang)
        catalog_select(lang);
    puts(active_catalog->greeting); // expect: null-dereference
    return 0;
}
