#include <cstdio>
#include <cstdlib>
#include <stdexcept>

class Ring {
public:
    explicit Ring(unsigned size)
        : slots_(new int[64]()), // expect: memory-leak
          size_(size)
    {
        if (size == 0 || size > 64 || (size & (size - 1)))
            throw std::invalid_argument("size must be a power of two");
    }
    Ring(const Ring &) = delete;
    ~Ring() { delete[] slots_; }
    int at(unsigned i) const { return slots_[i % size_]; }

private:
    int *slots_;
    unsigned size_;
};

int main(int argc, char **argv)
{
    try {
        Ring ring(argc > 1 ? std::atoi(argv[1]) : 8);
        std::printf("%d\n", ring.at(100));
    } catch (const std::exception &e) {
        std::puts(e.what());
        return 1;
    }
    return 0;
}
