// planner WORKERS ON_LEAVE MINUTES... prints how long each worker is busy.
#include <cstdio>
#include <cstdlib>

#include "plan.hpp"

int main(int argc, char **argv) {
    if (argc < 3 || std::atoi(argv[1]) < 1) {
        std::fputs("usage: planner WORKERS ON_LEAVE MINUTES...\n", stderr);
        return 2;
    }
    Plan plan;
    plan.set_workers(std::atoi(argv[1]), std::atoi(argv[2]));
    for (int i = 3; i < argc; i++)
        plan.add_task(std::atoi(argv[i]));
    std::printf("%u minutes each\n", plan.minutes_each());
    return 0;
}
