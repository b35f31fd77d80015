#include <cstdio>
#include <cstdlib>
#include <map>

static int evict(std::map<int, int> &ages, int limit)
{
    int reclaimed = 0;
    for (auto it = ages.begin(); it != ages.end();) {
        const int &age = it->second;
        if (age < limit) {
            it = ages.erase(it);
            reclaimed += age; // expect: use-after-free
        } else {
            ++it;
        }
    }
    return reclaimed;
}

int main(int argc, char **argv)
{
    std::map<int, int> ages{{1, 40}, {2, 20}, {3, 60}};
    std::printf("%d\n", evict(ages, argc > 1 ? std::atoi(argv[1]) : 0));
    return 0;
}
