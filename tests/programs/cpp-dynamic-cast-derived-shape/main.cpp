#include <cstdio>

struct Shape {
    virtual ~Shape() = default;
    virtual bool round() const { return false; }
};

struct Circle : Shape {
    bool round() const override { return true; }
    int radius = 4;
};

struct Ellipse : Circle {
    bool round() const override { return true; }
};

static int diameter(const Shape &s)
{
    if (!s.round())
        return 0;
    return 2 * dynamic_cast<const Circle *>(&s)->radius;
}

int main(int argc, char **argv)
{
    Shape plain;
    Circle circle;
    Ellipse ellipse;
    const Shape *s = &plain;
    if (argc > 1 && argv[1][0] == 'c')
        s = &circle;
    else if (argc > 1 && argv[1][0] == 'e')
        s = &ellipse;
    std::printf("%d\n", diameter(*s));
    return 0;
}
