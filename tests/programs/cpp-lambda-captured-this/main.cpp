#include <cstdio>
#include <functional>
#include <memory>

class Download {
public:
    std::function<int()> progress()
    {
        return [this] { return done_ * 100 / 8; }; // expect: use-after-free
    }
    void step() { done_++; }

private:
    int done_ = 0;
};

int main(int argc, char **)
{
    auto download = std::make_unique<Download>();
    std::function<int()> percent = download->progress();
    download->step();
    if (argc > 1)
        download.reset();
    std::printf("%d%%\n", percent());
    return 0;
}
