#include <stdio.h>

static unsigned gcd(unsigned a, unsigned b)
{
    return b == 0 ? a : gcd(b, a % b);
}

int main(int argc, char **argv)
{
    unsigned top, bottom;
    if (argc < 2 || sscanf(argv[1], "%5u/%5u", &top, &bottom) != 2)
        return 2;
    unsigned common = gcd(top, bottom);
    printf("%u/%u\n", top / common, bottom / common); // expect: division-by-zero
    return 0;
}
