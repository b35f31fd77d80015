struct shape;

struct shape *named_create(void);
void named_destroy(struct shape *shape);
struct shape *named_plain_create(void);
void named_plain_destroy(struct shape *shape);
int shape_width(const struct shape *shape);
int shape_height(const struct shape *shape);
int shape_depth(const struct shape *shape);
int shape_left(const struct shape *shape);
int shape_right(const struct shape *shape);
int shape_top(const struct shape *shape);
int shape_bottom(const struct shape *shape);
int shape_weight(const struct shape *shape);
int shape_colour(const struct shape *shape);
int shape_layer(const struct shape *shape);
int shape_order(const struct shape *shape);
int shape_flags(const struct shape *shape);
