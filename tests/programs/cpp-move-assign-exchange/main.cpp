#include <cstdio>
#include <utility>

class Block {
public:
    explicit Block(int tag) : data_(new int(tag)) {}
    Block(Block &&other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
    Block &operator=(Block &&other) noexcept
    {
        std::swap(data_, other.data_);
        return *this;
    }
    ~Block() { delete data_; }
    int tag() const { return data_ ? *data_ : 0; }

private:
    int *data_;
};

int main(int argc, char **)
{
    Block current(1);
    Block staged(2);
    if (argc > 1)
        current = std::move(staged);
    std::printf("%d\n", current.tag());
    return 0;
}
