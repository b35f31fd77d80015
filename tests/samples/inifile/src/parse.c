#include <string.h>

#include "table.h"

static char *skip_blanks(char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static void end_at_blank(char *word) {
    word[strcspn(word, " \t\r\n")] = '\0';
}

static int parse_line(ini *table, char *line) {
    char *key = skip_blanks(line);
    if (*key == ';' || *key == '\n')
        return 0;
    char *equals = strchr(key, '=');
    if (!equals)
        return -1;
    *equals = '\0';
    char *value = skip_blanks(equals + 1);
    end_at_blank(key);
    end_at_blank(value);
    table_set(table, key, value);
    return 0;
}

int ini_read(ini *table, FILE *stream) {
    char line[128];
    for (int number = 1; fgets(line, sizeof line, stream); number++) {
        if (parse_line(table, line) != 0)
            return number;
    }
    return 0;
}
