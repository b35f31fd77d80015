#include <iostream>
#include <string>
#include <vector>

static std::vector<std::string> split(const std::string &line)
{
    std::vector<std::string> words;
    std::string word;
    for (char c : line + " ") {
        if (c != ' ') {
            word += c;
        } else if (!word.empty()) {
            words.push_back(word);
            word.clear();
        }
    }
    return words;
}

int main()
{
    std::string line;
    if (!std::getline(std::cin, line) || line.empty())
        return 2;
    std::cout << line.size() / split(line).size() << " columns a word\n"; // expect: division-by-zero
    return 0;
}
