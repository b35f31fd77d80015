/* Feeds klee_make_symbolic from the .ktest file in $KTEST_FILE. Build it with the program's sanitizer, if any. */
#include "klee/klee.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *test;
static uint32_t objects_left;

__attribute__((noreturn)) static void give_up(const char *why, const char *name)
{
    fprintf(stderr, "KTEST_FILE: %s%s\n", why, name);
    _Exit(1);
}

static void read_bytes(void *into, size_t size)
{
    if (fread(into, 1, size, test) != size)
        give_up("the file is cut short", "");
}

static uint32_t read_number(void)
{
    unsigned char bytes[4];
    read_bytes(bytes, sizeof bytes);
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static void skip_string(void)
{
    fseek(test, (long)read_number(), SEEK_CUR);
}

static void open_test(void)
{
    char magic[5];
    const char *path = getenv("KTEST_FILE");
    if (!path)
        give_up("the variable is not set", "");
    if (!(test = fopen(path, "rb")))
        give_up("cannot open ", path);
    read_bytes(magic, sizeof magic);
    if (memcmp(magic, "KTEST", 5) != 0 && memcmp(magic, "BOUT\n", 5) != 0)
        give_up("this is not a .ktest file: ", path);
    uint32_t version = read_number();
    if (version > 3)
        give_up("only versions up to 3 are known: ", path);
    for (uint32_t arguments = read_number(); arguments > 0; arguments--)
        skip_string();
    if (version >= 2)
        fseek(test, 8, SEEK_CUR);
    objects_left = read_number();
}

/* Objects with other names are passed over: those for arguments, files and standard input come first. */
void klee_make_symbolic(void *address, size_t size, const char *name)
{
    if (!name)
        name = "unnamed";
    if (!test)
        open_test();
    while (objects_left > 0) {
        objects_left--;
        uint32_t length = read_number();
        int is_same = length == strlen(name);
        for (uint32_t i = 0; i < length; i++) {
            char letter;
            read_bytes(&letter, 1);
            is_same = is_same && letter == name[i];
        }
        if (!is_same) {
            skip_string();
            continue;
        }
        if (read_number() != size)
            give_up("the size differs for the object ", name);
        read_bytes(address, size);
        return;
    }
    give_up("no object is left with the name ", name);
}

int klee_int(const char *name)
{
    int value;
    klee_make_symbolic(&value, sizeof value, name);
    return value;
}

int klee_range(int begin, int end, const char *name)
{
    /* KLEE makes no object for a range of one. */
    int value = (long)begin + 1 == end ? begin : klee_int(name);
    klee_assume(begin <= value && value < end);
    return value;
}

void klee_assume(uintptr_t condition)
{
    if (!condition)
        give_up("the test breaks a klee_assume", "");
}

void klee_silent_exit(int status)
{
    exit(status);
}

void klee_abort(void)
{
    abort();
}
