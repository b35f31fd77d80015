/* Preloaded into every process of a build, this appends the process's command line to the file in HABEAS_RECORD.
 *
 * A record is a run of fields, each a tag, text and a zero byte: D for the directory, which starts a record, A for an
 * argument, and R for the contents of a response file, which the build may delete before anyone else can read it. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_argument(FILE *record, const char *argument) {
    struct stat status;
    FILE *response = NULL;
    if (argument[0] == '@' && stat(argument + 1, &status) == 0 && S_ISREG(status.st_mode))
        response = fopen(argument + 1, "r");
    if (response) {
        fputc('R', record);
        for (int byte = fgetc(response); byte > 0; byte = fgetc(response))
            fputc(byte, record);
        fclose(response);
    } else {
        fprintf(record, "A%s", argument);
    }
    fputc(0, record);
}

/* One write, so that the records of a parallel build do not mingle. */
static void append(const char *path, const char *text, size_t size) {
    int log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0)
        return;
    if (write(log, text, size) != (ssize_t)size)
        perror("habeas: cannot record a command");
    close(log);
}

/* glibc hands a constructor the arguments of main. */
__attribute__((constructor)) static void record_command(int argc, char **argv) {
    int saved_errno = errno;
    const char *path = getenv("HABEAS_RECORD");
    char *directory = getcwd(NULL, 0), *text = NULL;
    size_t size = 0;
    FILE *record = path && directory ? open_memstream(&text, &size) : NULL;
    if (record) {
        fprintf(record, "D%s%c", directory, 0);
        for (int i = 0; i < argc; i++)
            write_argument(record, argv[i]);
        if (fclose(record) == 0)
            append(path, text, size);
    }
    free(text);
    free(directory);
    errno = saved_errno;
}
