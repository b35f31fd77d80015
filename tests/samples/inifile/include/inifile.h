/* A reader for files of `key = value` lines. */
#ifndef INIFILE_H
#define INIFILE_H

#include <stdio.h>

typedef struct ini ini;

/* An empty table, or NULL if there is no memory. */
ini *ini_new(void);
void ini_free(ini *table);

/* Adds the stream's lines to the table. Returns 0, or the number of the first bad line. */
int ini_read(ini *table, FILE *stream);

/* The key's value, or NULL if it has none. */
const char *ini_get(const ini *table, const char *key);

#endif
