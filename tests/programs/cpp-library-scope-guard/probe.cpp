#include <cstdio>
#include <stdexcept>

namespace {
template <typename F>
struct Finally {
    F action;
    ~Finally() { action(); }
};
template <typename F>
Finally(F) -> Finally<F>;

void require(bool condition, const char *what)
{
    if (!condition)
        throw std::runtime_error(what);
}
}

int netpbm_variant(const char *path)
{
    try {
        std::FILE *in = std::fopen(path, "rb");
        require(in != nullptr, "cannot open");
        Finally closer{[in] { std::fclose(in); }};
        require(std::fgetc(in) == 'P', "not a netpbm file");
        int variant = std::fgetc(in) - '0';
        return variant;
    } catch (const std::runtime_error &) {
        return -1;
    }
}
