#include <stdlib.h>
#include "image.h"

void image_init(struct image *im)
{
    *im = (struct image){0};
}

int image_reshape(struct image *im, unsigned side)
{
    if (side == 0 || side > 64)
        return -1;
    unsigned char *pixels = realloc(im->pixels, side * side);
    if (!pixels)
        return -1;
    im->pixels = pixels;
    unsigned char *mask = realloc(im->mask, side);
    if (!mask) {
        free(pixels);
        return -1;
    }
    im->mask = mask;
    im->side = side;
    return 0;
}

void image_destroy(struct image *im)
{
    free(im->mask);
    free(im->pixels); // expect: double-free
}
