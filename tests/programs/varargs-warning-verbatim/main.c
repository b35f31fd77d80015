#include <stdio.h>
#include <string.h>
#include "warn.h"

int main(void)
{
    char line[80];
    for (int number = 1; number < 1000 && fgets(line, sizeof line, stdin); number++)
        if (!strchr(line, '='))
            warning("line %d has no value: %s", number, line);
    return 0;
}
