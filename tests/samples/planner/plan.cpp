#include "plan.hpp"

void Plan::add_task(unsigned minutes) {
    tasks_.push_back(minutes);
}

void Plan::set_workers(unsigned present, unsigned on_leave) {
    workers_ = on_leave < present ? present - on_leave : 0;
}

unsigned Plan::minutes_each() const {
    unsigned total = 0;
    for (unsigned minutes : tasks_)
        total += minutes;
    return total / workers_;
}
