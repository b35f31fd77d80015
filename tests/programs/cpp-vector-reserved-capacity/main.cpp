#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char **argv)
{
    std::vector<int> readings;
    readings.reserve(16);
    readings.push_back(0);
    int &peak = readings.front();
    for (int i = 1; i < argc && readings.size() < 16; i++) {
        readings.push_back(std::atoi(argv[i]));
        if (readings.back() > peak)
            peak = readings.back();
    }
    std::printf("peak %d of %zu\n", peak, readings.size() - 1);
    return 0;
}
