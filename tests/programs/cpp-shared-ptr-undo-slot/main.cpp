#include <cstdio>
#include <memory>

struct Window {
    int width = 640;
};

class Tooltip {
public:
    explicit Tooltip(const std::shared_ptr<Window> &parent) : parent_(parent) {}
    int centre() const
    {
        std::shared_ptr<Window> parent = parent_.lock();
        return parent->width / 2;
    }

private:
    std::weak_ptr<Window> parent_;
};

int main(int argc, char **)
{
    auto window = std::make_shared<Window>();
    Tooltip tip(window);
    std::shared_ptr<Window> undo = window;
    if (argc > 1)
        window = std::make_shared<Window>();
    std::printf("%d\n", tip.centre());
    return 0;
}
