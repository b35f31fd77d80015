#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 6, COLUMNS = 5 };

static int build(int *rows[ROWS])
{
    int built = 0;
    for (int r = 0; r < ROWS; r++) {
        rows[r] = calloc(COLUMNS, sizeof **rows);
        built += rows[r] != NULL;
    }
    return built;
}

int main(void)
{
    int *rows[ROWS];
    if (build(rows) == ROWS) {
        for (int r = 0; r < ROWS; r++)
            for (int c = 0; c < COLUMNS; c++)
                rows[r][c] = r * c;
        puts("table ready");
    }
    for (int r = 0; r < ROWS; r++)
        free(rows[r]);
    return 0;
}
