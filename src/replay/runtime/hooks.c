/* Stands between a program and the library functions in hooks.h, through the linker's --wrap.
 *
 *   HABEAS_FAIL="malloc:parse:3 ..."  the third call of malloc made by parse() fails
 *   HABEAS_TRACE=1                    list the calls that could have been made to fail
 *   HABEAS_WATCH=KIND                 report descriptors left open (resource-leak), a failed assert
 *                                     (assertion-failure), or HABEAS_MARK arriving at a sink of that kind
 *
 * A sink that receives the mark is reported and not executed. Reports go where the sanitizer's do.
 * Build this file without a sanitizer. x86-64 Linux only. */
#define _GNU_SOURCE
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FRAMES = 32, MAX_DESCRIPTORS = 256, MAX_CALLERS = 4096, MAX_TRACED = 2048 };

struct hook {
    long (*real)(long, long, long, long, long, long);
    const char *name;
    bool can_fail;
    long failure;
    int error;
    enum { OPENS_NOTHING, DESCRIPTOR, STREAM, DIRECTORY } opens;
    const char *sink; /* the kind of fault that a call can be */
    int text;         /* which argument the sink consumes */
    int size;         /* which holds its size; 0 if it is a string */
};

static const char *failures, *watched, *mark;
static bool tracing, started;
static _Thread_local bool busy;

#define SAY(...) (snprintf(line, sizeof line, __VA_ARGS__), __sanitizer_report_error_summary(line))
static _Thread_local char line[1024];

struct stack {
    void *frames[MAX_FRAMES];
    int depth;
};

static void print_stack(const struct stack *stack, const void *call)
{
    static char place[512];
    int first = 0;
    while (first < stack->depth && stack->frames[first] != call)
        first++;
    for (int i = first; i < stack->depth; i++) {
        __sanitizer_symbolize_pc(stack->frames[i], "%F %L", place, sizeof place);
        SAY("    #%d %p %s", i - first, (void *)((char *)stack->frames[i] - 1), place);
    }
    SAY("%s", "");
}

static void print_current_stack(const void *call)
{
    static struct stack stack;
    stack.depth = backtrace(stack.frames, MAX_FRAMES);
    print_stack(&stack, call);
}

/* Failures */

/* The function around `address`. A name, unlike an address or a line, survives a patch. */
static const char *function_at(const void *address)
{
    static const char *image;
    static struct stat file;
    if (!image) {
        int self = open("/proc/self/exe", O_RDONLY);
        if (self < 0 || fstat(self, &file) != 0)
            abort();
        image = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, self, 0);
        close(self);
    }
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof *symbols; i++)
            if ((size_t)address - 1 - symbols[i].st_value < symbols[i].st_size)
                return image + sections[table->sh_link].sh_offset + symbols[i].st_name;
    }
    return "?";
}

struct caller {
    const struct hook *hook;
    const void *call;
    const char *function;
    unsigned *count, own_count; /* calls in one function share a count */
};

static struct caller *caller_of(const struct hook *hook, const void *call)
{
    static struct caller callers[MAX_CALLERS];
    static int known;
    for (int i = 0; i < known; i++)
        if (callers[i].call == call && callers[i].hook == hook)
            return &callers[i];
    if (known == MAX_CALLERS)
        return NULL;
    struct caller *new = &callers[known];
    *new = (struct caller){hook, call, function_at(call), &new->own_count, 0};
    for (int i = 0; i < known; i++)
        if (callers[i].hook == hook && strcmp(callers[i].function, new->function) == 0)
            new->count = callers[i].count;
    known++;
    return new;
}

static bool must_fail(const struct hook *hook, const void *call)
{
    static _Thread_local char name[900];
    struct caller *caller = caller_of(hook, call);
    if (!caller)
        return false;
    unsigned count = ++*caller->count;
    size_t length = (size_t)snprintf(name, sizeof name, "%s:%s:%u", hook->name, caller->function, count);
    if (tracing && count <= MAX_TRACED)
        SAY("habeas: call %p %s", (const void *)((const char *)call - 1), name);
    for (const char *at = failures; at && (at = strstr(at, name)); at++)
        if ((at == failures || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0')) {
            SAY("habeas: failing %s", name);
            print_current_stack(call);
            return true;
        }
    return false;
}

/* Descriptors */

/* Two for each number, because fdopen gives a descriptor a second owner. */
static struct opening {
    const void *call;
    struct stat file;
    struct stack stack;
} openings[MAX_DESCRIPTORS][2];

static void note_opening(const struct hook *hook, const long *arguments, long result, const void *call)
{
    if (hook->opens != DESCRIPTOR && !result)
        return;
    int fd = (int)result;
    if (hook->opens != DESCRIPTOR)
        fd = hook->opens == STREAM ? fileno((FILE *)result) : dirfd((DIR *)result);
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        return;
    bool adopts = hook->opens != DESCRIPTOR && arguments[0] == fd;
    if (adopts && fd <= STDERR_FILENO)
        return;
    struct opening *opening = &openings[fd][adopts];
    openings[fd][1].call = NULL;
    opening->call = fstat(fd, &opening->file) == 0 ? call : NULL;
    opening->stack.depth = backtrace(opening->stack.frames, MAX_FRAMES);
}

__attribute__((destructor(101))) static void report_open_descriptors(void)
{
    busy = true;
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
        for (const struct opening *opening = openings[fd]; opening < openings[fd] + 2; opening++) {
            struct stat now;
            if (!opening->call || fstat(fd, &now) != 0)
                continue;
            if (now.st_dev == opening->file.st_dev && now.st_ino == opening->file.st_ino) {
                SAY("ERROR: habeas: resource-leak: descriptor %d is still open at exit; it was opened here:", fd);
                print_stack(&opening->stack, opening->call);
            }
        }
}

/* Sinks */

/* Whether the shell would act on a separator at `end`. */
static bool is_unquoted(const char *text, const char *end)
{
    char quote = 0;
    for (; text < end; text++) {
        if (*text == '\\' && quote != '\'')
            text++;
        else if (*text == quote)
            quote = 0;
        else if (!quote && (*text == '\'' || *text == '"'))
            quote = *text;
        else if (!quote && *text == '#')
            return false;
    }
    return !quote && text == end;
}

static bool is_harmful(const char *text, const char *marked, const long *arguments)
{
    struct stat file;
    if (strcmp(watched, "path-traversal") == 0)
        return marked > text;
    if (strcmp(watched, "command-injection") == 0)
        return is_unquoted(text, marked);
    if (strcmp(watched, "sensitive-data-leak") == 0)
        return fstat((int)arguments[0], &file) == 0 && S_ISSOCK(file.st_mode);
    const char *percents = marked;
    while (percents > text && percents[-1] == '%')
        percents--;
    return (marked - percents) % 2 == 0;
}

/* Reports the call if it is the watched fault. */
static bool is_fault(const struct hook *hook, const long *arguments, const void *call)
{
    static char shown[800];
    const char *text = (const char *)arguments[hook->text];
    if (!text)
        return false;
    size_t size = hook->size ? (size_t)arguments[hook->size] : strlen(text), length = 0;
    const char *marked = mark ? memmem(text, size, mark, strlen(mark)) : NULL;
    if (mark && !(marked && is_harmful(text, marked, arguments)))
        return false;
    for (size_t i = 0; i < size && length + 5 < sizeof shown; i++) {
        unsigned char byte = (unsigned char)text[i];
        length += (size_t)sprintf(shown + length, byte < ' ' || byte > '~' || byte == '\\' ? "\\x%02x" : "%c", byte);
    }
    SAY("ERROR: habeas: %s: %s received: %.*s", watched, hook->name, (int)length, shown);
    print_current_stack(call);
    return true;
}

/* Interception */

__attribute__((constructor(101))) static void start(void)
{
    failures = getenv("HABEAS_FAIL");
    tracing = getenv("HABEAS_TRACE");
    watched = getenv("HABEAS_WATCH");
    mark = getenv("HABEAS_MARK");
    started = true;
}

/* Returns whether it dealt with the call, whose result it then leaves in arguments[0]. */
__attribute__((used)) static bool intercept(const struct hook *hook, long *arguments, const void *call)
{
    if (busy || !started)
        return false;
    busy = true;
    int error = errno;
    bool done = false;
    bool is_watched = watched && hook->sink && strcmp(watched, hook->sink) == 0;
    if ((is_watched && is_fault(hook, arguments, call) && mark) ||
        (hook->can_fail && (failures || tracing) && must_fail(hook, call))) {
        arguments[0] = hook->failure;
        error = hook->error;
        done = true;
    } else if (hook->opens && watched && strcmp(watched, "resource-leak") == 0) {
        long result = hook->real(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
        error = errno;
        note_opening(hook, arguments, result, call);
        arguments[0] = result;
        done = true;
    }
    errno = error;
    busy = false;
    return done;
}

/* Assembly, because C cannot pass on the arguments of printf. It also keeps wrappers out of stack traces. */
__asm__(".text\n"
        "enter_hook:\n"
        ".cfi_startproc\n"
        "  push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "  mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "  sub $512, %rsp\n"
        "  fxsave (%rsp)\n"
        "  push %r11; push %rax; push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi\n"
        "  mov %r11, %rdi; mov %rsp, %rsi; mov 8(%rbp), %rdx\n"
        "  call intercept\n"
        "  test %al, %al\n"
        "  pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9; pop %rax; pop %r11\n"
        "  fxrstor (%rsp)\n"
        "  leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "  jnz 1f\n"
        "  jmp *(%r11)\n"
        "1:mov %rdi, %rax\n"
        "  ret\n"
        ".cfi_endproc\n");

#define HOOK(function, ...)                                                                                     \
    extern long __real_##function(long, long, long, long, long, long) __attribute__((weak));                    \
    __attribute__((used)) static const struct hook hook_##function = {                                          \
        .real = __real_##function, .name = #function, __VA_ARGS__};                                             \
    __asm__(".text\n.globl __wrap_" #function "\n.type __wrap_" #function ", @function\n"                       \
            "__wrap_" #function ": lea hook_" #function "(%rip), %r11; jmp enter_hook\n");
#include "hooks.h"

/* LeakSanitizer would take a pointer that a finished call left on the stack for a reference. */
static void wipe_stack(void)
{
    char dead[1 << 16];
    explicit_bzero(dead, sizeof dead);
}

int __real_main(int, char **, char **);

int __wrap_main(int argc, char **argv, char **environment)
{
    int status = __real_main(argc, argv, environment);
    wipe_stack();
    return status;
}
