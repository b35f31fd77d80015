#include <cstdlib>
#include <iostream>
#include <string>

class Archiver {
public:
    void add(const std::string &name) { command_ += " " + name; }
    int run() const
    {
        return std::system(command_.c_str()); // expect: command-injection
    }

private:
    std::string command_ = "tar cf backup.tar --";
};

int main()
{
    Archiver archiver;
    std::string name;
    if (!std::getline(std::cin, name) || name.empty())
        return 2;
    archiver.add(name);
    return archiver.run() == 0 ? 0 : 1;
}
