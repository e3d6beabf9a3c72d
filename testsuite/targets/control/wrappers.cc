// The user's code behind thunks and the standard library's wrappers.
#include <algorithm>
#include <functional>
#include <memory>
#include <unistd.h>
#include <vector>

static volatile int sink;

struct Reader {
    virtual ~Reader() = default;
    long position = 1;
};

struct Writer {
    virtual int put(int count) = 0;
    virtual Writer *self() = 0;
    long written = 2;
};

struct Closer {
    virtual int shut() = 0;
    long closed = 3;
};

struct Pipe : Reader, Writer, virtual Closer {
    int mark = 88;
    int put(int count) override;
    Pipe *self() override;
    int shut() override;
};

__attribute__((noinline)) int Pipe::put(int count)
{
    return count + mark; // in put
}

__attribute__((noinline)) Pipe *Pipe::self()
{
    sink = mark; // in self
    return this;
}

__attribute__((noinline)) int Pipe::shut()
{
    return mark; // in shut
}

struct Guard {
    ~Guard()
    {
        sink = 7; // in destructor
    }
};

__attribute__((noinline)) static void thunks(Writer *volatile writer, Closer *volatile closer)
{
    sink = writer->put(1);            // call put
    sink = closer->shut();            // call shut
    sink = writer->self() != nullptr; // call self
    sink = 0;                         // after self
}

static void callback(int value)
{
    sink = value; // in callback
}

std::function<void(int)> action = callback;
std::unique_ptr<Guard> guard(new Guard);
std::vector<int> numbers;

int main()
{
    Pipe pipe;
    thunks(&pipe, &pipe);
    for (unsigned index = 0; index < 200000; index++)
        numbers.push_back(static_cast<int>(index * 7919 % 10007));
    action(3);                                 // call function
    guard.reset();                             // call reset
    std::sort(numbers.begin(), numbers.end()); // plain sort
    sink = getpid();                           // after sort
    auto descending = [](int left, int right) {
        sink = left; // in lambda
        return left > right;
    };
    std::sort(numbers.begin(), numbers.begin() + 100, descending); // lambda sort
    sink = 2;                                                      // last line
}
