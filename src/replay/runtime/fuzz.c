/* Runs a program's main under libFuzzer, through the linker's --wrap of main and exit.
 *
 * Each input is standard input, the file $HABEAS_INPUT, and habeas_data for a driver. The program's arguments are
 * $HABEAS_ARGUMENT_1 and so on. State left over from an earlier input may cause a crash, so every crash is only a hint
 * for a fresh run. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 64, DESCRIPTORS_TO_CLOSE = 16 };

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const unsigned char *, size_t));
int __real_main(int, char **, char **);
__attribute__((noreturn)) void __real_exit(int);

extern char **environ;
char *habeas_data;
size_t habeas_size;

static jmp_buf ended;
static _Thread_local int is_running;

void __wrap_exit(int status)
{
    if (is_running)
        longjmp(ended, 1);
    __real_exit(status);
}

static void run_main(void)
{
    char name[32], *argv[MAX_ARGUMENTS + 1] = {"./program"};
    int argc = 1;
    while (argc < MAX_ARGUMENTS && sprintf(name, "HABEAS_ARGUMENT_%d", argc) && (argv[argc] = getenv(name)))
        argc++;
    optind = 0;
    __real_main(argc, argv, environ);
}

static int run(const unsigned char *data, size_t size)
{
    const char *input = getenv("HABEAS_INPUT");
    FILE *file = fopen(input, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    /* The program may have closed the old stream, so it is left alone. */
    close(STDIN_FILENO);
    stdin = fopen(input, "rb");
    habeas_data = memcpy(calloc(size + 1, 1), data, size);
    habeas_size = size;
    int first_free = dup(STDIN_FILENO);
    close(first_free);

    is_running = 1;
    if (!setjmp(ended))
        run_main();
    is_running = 0;

    for (int fd = first_free; fd < first_free + DESCRIPTORS_TO_CLOSE; fd++)
        close(fd);
    free(habeas_data);
    return 0;
}

int __wrap_main(int argc, char **argv)
{
    return LLVMFuzzerRunDriver(&argc, &argv, run);
}
