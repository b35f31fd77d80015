#ifndef TABLE_H
#define TABLE_H

#include "inifile.h"

struct entry {
    struct entry *next;
    char key[32];
    char value[96];
};

struct ini {
    struct entry *first;
};

void table_set(ini *table, const char *key, const char *value);

#endif
