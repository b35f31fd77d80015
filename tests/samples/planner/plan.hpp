#pragma once

#include <vector>

// Shares a list of tasks among workers.
class Plan {
  public:
    void add_task(unsigned minutes);
    void set_workers(unsigned present, unsigned on_leave);
    unsigned minutes_each() const;

  private:
    std::vector<unsigned> tasks_;
    unsigned workers_ = 1;
};
