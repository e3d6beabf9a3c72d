// Counts words, and spends nearly all its time in one line.
#include <cstdio>
#include <ctime>
#include <map>
#include <string>

static unsigned checksum(const std::string &word, int rounds)
{
    unsigned sum = 0;
    for (int i = 0; i < rounds; i++)
        sum = sum * 31 + word[i % word.size()];
    return sum;
}

int main()
{
    std::map<std::string, int> counts;
    unsigned sum = 0;
    for (const char *word : {"pear", "apple", "pear", "fig"})
        counts[word]++;
    while (std::clock() < CLOCKS_PER_SEC / 2)
        sum += checksum("apple", 100000);
    int pears = counts["pear"];
    std::printf("%d pears\n", pears);
    return sum == 1;
}
