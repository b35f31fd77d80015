//! Each kind of fault is seen where a sanitizer would see it.

use super::{arguments, check_c};

#[test]
fn misused_pointers() {
    check_c(
        r#"int main(int argc, char **argv) {
            char *block = malloc(8), *none = NULL, local[4], *stale;
            if (!block || argc < 2) return 1;
            { char inner[4] = "abc"; stale = inner; }
            if (argv[1][0] == 'i') free(block + 1); // reach: invalid-free
            if (argv[1][0] == 'l') free(local); // reach: invalid-free
            free(block); // source
            switch (argv[1][0]) {
            case 'n': return *none; // reach: null-dereference
            case 'c': return strlen(none); // reach: null-dereference
            case 'u': return *block; // reach: use-after-free
            case 's': return *stale; // reach: use-after-free
            case 'd': free(block); // reach: double-free
            }
        }"#,
    );
}

#[test]
fn overflows_land_just_past_the_end() {
    let witnesses = check_c(
        r#"struct row { int cells[4]; int after; } row;
        int main(int argc, char **argv) {
            char name[12];
            int *heap = calloc(10, sizeof *heap);
            if (!heap || argc < 2) return 1;
            if (argc == 2) return atoi(argv[1]) < 0 ? 0 : heap[atoi(argv[1])]; // reach: out-of-bounds
            if (argc == 3) strcpy(name, argv[2]); // reach: out-of-bounds
            if (argc == 4) return row.cells[argv[3][0] % 8 & 4]; // reach: out-of-bounds
        }"#,
    );
    assert!((10..14).contains(&arguments(&witnesses[0])[0].parse::<u32>().unwrap()));
    assert_eq!(arguments(&witnesses[1])[1].len(), 12);
}

#[test]
fn divisors_and_assertions() {
    check_c(
        r#"int main(void) {
            unsigned char header[4];
            if (fread(header, 1, 4, stdin) != 4) return 1;
            assert(header[0] * header[1] != 391); // reach: assertion-failure
            return 1000 / ((header[2] | header[3] << 8) - 7000); // reach: division-by-zero
        }"#,
    );
}

#[test]
fn unset_values_are_tracked_by_the_bit() {
    check_c(
        r#"struct flags { unsigned set : 1, unset : 1; };
        static void use(int value) { (void)value; }
        int main(int argc, char **argv) {
            struct flags flags, copy;
            int never;
            flags.set = 1;
            copy = flags;
            if (copy.set) puts("set"); // open: uninitialized-read
            if (argc == 2 && copy.unset) puts("unset"); // reach: uninitialized-read
            if (argc == 3) use(never + 1); // reach: uninitialized-read
        }"#,
    );
}

#[test]
fn only_what_nothing_holds_is_leaked() {
    check_c(
        r#"void *kept; int held;
        int main(int argc, char **argv) {
            kept = malloc(8); // impossible: memory-leak
            void *lost = malloc(8); // reach: memory-leak
            held = open("settings", O_RDONLY); // impossible: resource-leak
            int dropped = open("data", O_RDONLY); // reach: resource-leak
            FILE *stream = fopen("log", "r"); // reach: resource-leak
            if (argc > 1) exit(0);
        }"#,
    );
}

#[test]
fn marked_bytes_arrive_at_sinks() {
    let witnesses = check_c(
        r#"int main(int argc, char **argv) {
            char text[64];
            int pair[2];
            if (argc < 2 || argv[1][0] == '.') return 1;
            snprintf(text, sizeof text, "pages/%s", argv[1]);
            if (argc == 2) fopen(text, "r"); // reach: path-traversal
            if (argc == 3) system(text); // reach: command-injection
            if (argc == 4) printf(text); // reach: format-string
            if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair)) return 1;
            strncpy(text, getpass("?"), 32);
            send(pair[0], text, strnlen(text, 32), 0); // reach: sensitive-data-leak
        }"#,
    );
    assert!(arguments(&witnesses[0])[0].contains("/../../up"));
    assert!(witnesses[3].stdin.windows(7).any(|bytes| bytes == b"hunter2"));
}

#[test]
fn a_leak_belongs_to_the_function_that_loses_it() {
    check_c(
        r#"static char *make(int careless) {
            char *kept = malloc(4); // open: memory-leak
            char *spare = malloc(4); // reach: memory-leak
            if (!careless) free(spare);
            return kept;
        }
        int main(int argc, char **argv) {
            make(argc > 2); // reach: memory-leak
        }"#,
    );
}

#[test]
fn threads_and_mapped_files() {
    check_c(
        r#"#include <pthread.h>
        #include <sys/mman.h>
        #include <sys/stat.h>
        static pthread_key_t key;
        static void *work(void *data) {
            pthread_setspecific(key, data);
            assert(*(char *)pthread_getspecific(key) != 'Q'); // reach: assertion-failure
            return data;
        }
        int main(void) {
            struct stat status;
            pthread_t thread;
            if (sysconf(_SC_PAGESIZE) != 4096 || fstat(0, &status) || pthread_key_create(&key, NULL)) return 1;
            char *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, 0, 0);
            if (data != MAP_FAILED && pthread_create(&thread, NULL, work, data) == 0) pthread_join(thread, NULL);
        }"#,
    );
}
