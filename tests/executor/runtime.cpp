// Prints what containers, exceptions and casts make of the arguments and of standard input.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
    virtual ~Shape() { std::puts("gone"); }
};
struct Named {
    virtual ~Named() = default;
    std::string name = "a name too long to be stored in place";
};
struct Circle : virtual Shape, Named {};

static const std::string greeting = std::string("hel") + "lo";

static void containers()
{
    std::map<int, int> counts;
    std::unordered_map<std::string, int> pairs;
    std::list<int> recent;
    for (int c, last = 0; (c = std::getchar()) != EOF; last = c) {
        if (++counts[c] == 2)
            counts.erase(last);
        pairs[std::to_string(c + last)]++;
        recent.push_back(c);
        recent.splice(recent.begin(), recent, std::prev(recent.end()));
    }
    recent.remove('9');
    for (auto [c, count] : counts)
        std::printf("%d:%d ", c, count);
    for (auto it = counts.rbegin(); it != counts.rend(); ++it)
        std::printf("%d ", it->first);
    for (int c : recent)
        std::printf("%d,", c);
    std::printf("%zu %d\n", pairs.size(), pairs["114"]);
}

static int parse(const std::string &word)
{
    std::shared_ptr<Shape> shape = word.size() % 2 ? std::make_shared<Circle>() : std::make_shared<Shape>();
    if (auto *named = dynamic_cast<Named *>(shape.get()))
        std::puts(named->name.c_str());
    if (word.at(0) == '-')
        throw std::range_error(word);
    if (word[0] == 'a')
        throw Circle();
    return std::stoi(word);
}

static void streams(const std::string &first, const std::string &second)
{
    std::ostringstream joined;
    joined << first << '\n' << std::setw(4) << second.size() << ' ' << -2.5 << std::hex << 255 << second;
    std::ofstream("notes") << joined.str() << std::endl;
    std::ifstream file("notes");
    for (std::string line; std::getline(file, line);) {
        std::stringstream fields(line);
        std::string word;
        fields >> word;
        std::cout << word << bool(fields) << fields.eof() << fields.peek() << '\n';
    }
    std::cout << std::boolalpha << std::ifstream("missing").is_open() << std::endl;
}

int main(int argc, char **argv)
{
    std::vector<std::string> words(argv + 1, argv + argc);
    std::sort(words.begin(), words.end());
    std::function<int(const std::string &)> convert = parse;
    for (const std::string &word : words) {
        try {
            std::printf("%s %d\n", greeting.c_str(), convert(word));
        } catch (const std::runtime_error &error) {
            std::puts(error.what());
        } catch (const std::out_of_range &) {
            std::puts("out of range");
        } catch (const Named &named) {
            std::puts(named.name.c_str());
        } catch (...) {
            std::puts("something else");
        }
    }
    streams(argv[1], argv[2]);
    containers();
    return argc;
}
