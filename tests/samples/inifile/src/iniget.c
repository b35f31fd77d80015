/* iniget KEY < FILE prints the key's value. */
#include <inifile.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: iniget KEY < FILE\n", stderr);
        return 2;
    }
    ini *table = ini_new();
    if (!table)
        return 2;
    int bad_line = ini_read(table, stdin);
    if (bad_line)
        fprintf(stderr, "iniget: line %d has no =\n", bad_line);
    const char *value = ini_get(table, argv[1]);
    if (value)
        puts(value);
    ini_free(table);
    return value ? 0 : 1;
}
