#include <stdexcept>
#include "table.hpp"

static int *make_cells(std::size_t rows)
{
    if (rows > 1024)
        throw std::length_error("too many rows");
    return new int[rows]();
}

Table::Table() : cells_(make_cells(4)) {}

Table::~Table()
{
    delete[] cells_; // expect: double-free
}

bool Table::reload(std::size_t rows)
{
    try {
        delete[] cells_;
        cells_ = make_cells(rows);
    } catch (const std::length_error &) {
        return false;
    }
    return true;
}
