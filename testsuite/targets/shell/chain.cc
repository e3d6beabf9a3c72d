// A list, wide and deep values, and ways to end, for the tests of the prompt.
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

struct node {
    int value;
    node *next;
};

struct gaps {
    char tag;
    long wide;
    unsigned flag : 3;
};

template <int N> struct nest {
    nest<N - 1> left, right;
    int level = N;
};
template <> struct nest<0> {
    int leaf = 77;
};

struct failure {
    int code;
} last_failure;

node third = {30, nullptr}, second = {20, &third}, first = {10, &second};
int total;

int add(int amount)
{
    total += amount; // in add
    return total;
}

int main(int count, char **words) // NOLINT(bugprone-exception-escape): a test stops at the throw
{
    std::string name = "ab\033[2Jc";
    std::vector<int> numbers = {1, 2, 3};
    nest<7> deep;
    gaps spaced = {'g', 5, 2};
    for (int i = 1; i <= 5; i++) // before loop
        add(i);
    std::string how = count > 1 ? words[1] : ""; // after loop
    if (how == "throw")
        throw failure{42};
    if (how == "signal")
        std::raise(SIGUSR1);
    while (how == "spin")
        add(0);
    std::printf("level %d %c\n", deep.level, spaced.tag);
    return 3;
}
