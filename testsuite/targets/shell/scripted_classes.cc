// Containers and classes for scripts that drive cdbx --json.
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Base {
    virtual ~Base() = default;
    int id = 1;
    static int made;
};

int Base::made = 4;

struct Ring : Base {
    std::shared_ptr<Ring> left, right;
};

void look()
{
}

int main()
{
    std::map<std::string, int> ages{{"ann", 30}, {"bob", 40}};
    std::vector<int> many(1000000, 5), none;
    std::string zero("y\0z", 3);
    auto ring = std::make_shared<Ring>();
    ring->left = ring->right = ring;
    look();
    ring->left = ring->right = nullptr;
    return 0;
}
