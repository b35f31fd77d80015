/* Each constructor has its own destructor. Mixing them is the client's mistake. */
#include <stdlib.h>

#include "shape.h"

struct shape {
    char *name;
    int measure;
};

struct shape *named_create(void)
{
    struct shape *shape = calloc(1, sizeof *shape);
    if (shape)
        shape->name = malloc(16);
    return shape;
}

void named_destroy(struct shape *shape)
{
    free(shape->name);
    free(shape);
}

struct shape *named_plain_create(void)
{
    struct shape *shape = malloc(sizeof *shape);
    if (shape)
        shape->measure = 0;
    return shape;
}

void named_plain_destroy(struct shape *shape)
{
    free(shape);
}

int shape_width(const struct shape *shape) { return shape->measure + 0; }
int shape_height(const struct shape *shape) { return shape->measure + 1; }
int shape_depth(const struct shape *shape) { return shape->measure + 2; }
int shape_left(const struct shape *shape) { return shape->measure + 3; }
int shape_right(const struct shape *shape) { return shape->measure + 4; }
int shape_top(const struct shape *shape) { return shape->measure + 5; }
int shape_bottom(const struct shape *shape) { return shape->measure + 6; }
int shape_weight(const struct shape *shape) { return shape->measure + 7; }
int shape_colour(const struct shape *shape) { return shape->measure + 8; }
int shape_layer(const struct shape *shape) { return shape->measure + 9; }
int shape_order(const struct shape *shape) { return shape->measure + 10; }
int shape_flags(const struct shape *shape) { return shape->measure + 11; }
