"""What differs by source language, and containers that are read through views."""
from pathlib import Path

from harness import build
from test_data import check, check_values


def program(name, text, compiler):
    Path(name).write_text(text)
    return build(Path(name).resolve(), "-O0", compiler=compiler)


def test_a_c_parameter_called_this_does_not_hide_a_global():
    target = program("self.c", """
        struct counter { int count; } one = {1};
        int count = 2;
        int get(struct counter *this) { return count + this->count; }
        int main(void) { return get(&one); }""", "gcc")
    check_values(target, "in get", {"count": "2", "this->count": "1"})


def test_containers_whose_elements_lie_apart():
    target = program("apart.cc", """
        #include <deque>
        #include <list>
        #include <vector>
        std::deque<int> numbers;
        std::vector<bool> bits(100000);
        std::list<char> letters = {'a', 'b'};
        void done() {}
        int main() {
            for (int i = 1000; i-- > 0;)
                numbers.push_front(i);
            bits[99999] = true;
            done();
        }""", "g++")
    check_values(target, "in done", {
        "numbers[999]": "999", "numbers[102..105]": "(102, 103, 104, 105)", "letters": '"ab"',
        "bits[99999]": "true", "bits[63..64]": "(false, false)",
    })


def test_an_empty_container_is_empty_text():
    target = program("empty.cc", """
        #include <list>
        #include <vector>
        std::list<char> letters;
        std::vector<char> bytes;
        int main() {}""", "g++")
    check(target, "in main",
          [(f"print -f [%s] {name}", f"{name} = []") for name in ("letters", "bytes")])
