//! C++: exceptions, run-time types and the standard library.

use super::check_main;

#[test]
fn exceptions_find_their_handlers() {
    check_main(
        "main.cpp",
        r#"#include <stdexcept>
        #include <vector>
        struct Tag { virtual ~Tag() = default; int value = 7; };
        struct Failure : Tag, std::runtime_error { Failure() : std::runtime_error("custom") {} };
        static void work(char choice) {
            int *lost = new int; // reach: memory-leak
            if (choice == 'f') throw Failure();
            if (choice == 'v' || choice == 'w') std::vector<int>().at(3);
            if (choice == 'i') try { throw 5; } catch (...) { throw; }
            delete lost;
        }
        int main(int argc, char **argv) {
            try {
                if (argc > 1) work(argv[1][0]);
            } catch (const std::logic_error &) {
                assert(argv[1][0] != 'v'); // reach: assertion-failure
            } catch (const std::exception &error) {
                assert(strcmp(error.what(), "custom") || dynamic_cast<const Tag &>(error).value != 7); // reach: assertion-failure
            } catch (int number) {
                return 1 / (number - 5); // reach: division-by-zero
            }
        }"#,
    );
}

#[test]
fn faults_in_the_library_belong_to_its_caller() {
    check_main(
        "main.cpp",
        r#"#include <map>
        #include <memory>
        #include <string>
        static std::map<std::string, int> sizes = {{"small", 1}, {"none", 0}, {"large", 9}};
        int main(int argc, char **argv) {
            std::unique_ptr<std::string> missing;
            if (argc < 2) return missing->size(); // reach: null-dereference
            auto found = sizes.find(argv[1]);
            if (found != sizes.end()) return 90 / found->second; // reach: division-by-zero
        }"#,
    );
}
