project('planner', 'cpp', default_options: ['cpp_std=c++17', 'warning_level=2', 'werror=true'])
executable('planner', 'main.cpp', 'plan.cpp')
