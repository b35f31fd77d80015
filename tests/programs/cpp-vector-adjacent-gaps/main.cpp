#include <cstdio>
#include <cstdlib>
#include <vector>

static long widest_gap(const std::vector<int> &marks)
{
    long widest = 0;
    for (std::size_t i = 0; i < marks.size(); i++) {
        long next = marks[i + 1]; // expect: out-of-bounds
        if (next - marks[i] > widest)
            widest = next - marks[i];
    }
    return widest;
}

int main(int argc, char **argv)
{
    std::vector<int> marks(argc - 1);
    for (int i = 1; i < argc; i++)
        marks[i - 1] = std::atoi(argv[i]);
    std::printf("%ld\n", widest_gap(marks));
    return 0;
}
