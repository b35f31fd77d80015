#include <stdlib.h>

#include "shape.h"

struct shape {
    char *label;
    int measures[12];
};

struct shape *shape_create(void)
{
    struct shape *shape = calloc(1, sizeof *shape);
    if (shape)
        shape->label = malloc(16); // expect: memory-leak
    return shape;
}

void shape_destroy(struct shape *shape)
{
    free(shape);
}

/* So many functions that the library is not surveyed. */
int shape_width(const struct shape *shape) { return shape->measures[0]; }
int shape_height(const struct shape *shape) { return shape->measures[1]; }
int shape_depth(const struct shape *shape) { return shape->measures[2]; }
int shape_left(const struct shape *shape) { return shape->measures[3]; }
int shape_right(const struct shape *shape) { return shape->measures[4]; }
int shape_top(const struct shape *shape) { return shape->measures[5]; }
int shape_bottom(const struct shape *shape) { return shape->measures[6]; }
int shape_weight(const struct shape *shape) { return shape->measures[7]; }
int shape_colour(const struct shape *shape) { return shape->measures[8]; }
int shape_layer(const struct shape *shape) { return shape->measures[9]; }
int shape_order(const struct shape *shape) { return shape->measures[10]; }
int shape_flags(const struct shape *shape) { return shape->measures[11]; }
