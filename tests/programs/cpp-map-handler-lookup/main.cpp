#include <cstdio>
#include <map>
#include <string>

struct Command {
    int code;
};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    Command start{1}, stop{2};
    std::map<std::string, Command *> commands;
    commands["start"] = &start;
    commands["stop"] = &stop;
    Command *chosen = commands[argv[1]];
    std::printf("code %d\n", chosen->code); // expect: null-dereference
    return 0;
}
