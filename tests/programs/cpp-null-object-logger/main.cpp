#include <cstdio>
#include <cstring>

struct Logger {
    std::FILE *out = nullptr;
    void note(const char *text) const
    {
        if (out)
            std::fputs(text, out);
    }
};

static Logger *make_logger(bool quiet)
{
    static Logger silent;
    if (quiet)
        return &silent;
    return new Logger{stdout};
}

int main(int argc, char **argv)
{
    Logger *log = make_logger(argc > 1 && std::strcmp(argv[1], "-q") == 0);
    log->note("started");
    delete log; // expect: invalid-free
    return 0;
}
