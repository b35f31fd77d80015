#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 8 };

static unsigned char board[SIDE][SIDE] = {{0}, {0, 1, 1}, {0, 0, 1}};

static int neighbours(int row, int column)
{
    int total = 0;
    for (int r = row - 1; r <= row + 1; r++) {
        for (int c = column - 1; c <= column + 1; c++) {
            if (r < 0 || r >= SIDE || c < 0 || c > SIDE)
                continue;
            total += board[r][c]; // expect: out-of-bounds
        }
    }
    return total;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    printf("%d\n", neighbours(atoi(argv[1]) & 7, atoi(argv[2]) & 7));
    return 0;
}
