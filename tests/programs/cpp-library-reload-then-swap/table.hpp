#include <cstddef>

class Table {
public:
    Table();
    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;
    ~Table();
    // Returns false if the size is refused.
    bool reload(std::size_t rows);

private:
    int *cells_;
};
