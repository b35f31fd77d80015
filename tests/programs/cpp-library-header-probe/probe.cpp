#include <cstdio>
#include <stdexcept>

namespace {
void require(bool condition, const char *what)
{
    if (!condition)
        throw std::runtime_error(what);
}
}

int netpbm_variant(const char *path)
{
    try {
        std::FILE *in = std::fopen(path, "rb"); // expect: resource-leak
        require(in != nullptr, "cannot open");
        require(std::fgetc(in) == 'P', "not a netpbm file");
        int variant = std::fgetc(in) - '0';
        std::fclose(in);
        return variant;
    } catch (const std::runtime_error &) {
        return -1;
    }
}
