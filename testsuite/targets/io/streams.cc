// Writes and reads a file through C++ streams.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
    {
        std::ofstream out("lines");
        for (int line = 0; line < 5000; line++)
            line % 100 ? out << "line " << line << '\n'
                       : out << std::string(9000, 'x') << std::endl;
    }
    std::ifstream in("lines");
    size_t total = 0;
    for (std::string line; std::getline(in, line);)
        total += line.size();
    std::cout << total << std::endl;
}
