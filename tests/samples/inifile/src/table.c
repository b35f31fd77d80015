#include "table.h"

#include <stdlib.h>
#include <string.h>

ini *ini_new(void) {
    return calloc(1, sizeof(ini));
}

void ini_free(ini *table) {
    while (table && table->first) {
        struct entry *entry = table->first;
        table->first = entry->next;
        free(entry);
    }
    free(table);
}

static struct entry *find(const ini *table, const char *key) {
    struct entry *entry = table->first;
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

const char *ini_get(const ini *table, const char *key) {
    struct entry *entry = find(table, key);
    return entry ? entry->value : NULL;
}

void table_set(ini *table, const char *key, const char *value) {
    struct entry *entry = find(table, key);
    if (!entry) {
        entry = malloc(sizeof *entry);
        entry->next = table->first;
        table->first = entry;
        snprintf(entry->key, sizeof entry->key, "%s", key);
    }
    snprintf(entry->value, sizeof entry->value, "%s", value);
}
