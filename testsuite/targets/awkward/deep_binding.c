/* A plug-in that prefers its own libraries' symbols releases the program's block and makes its own.
 * build: cc $FLAGS -shared -fPIC -DPLUGIN $SOURCE -o plugin.so
 * build: cc $FLAGS $SOURCE -o program
 */
#include "awkward.h"
#include <dlfcn.h>

#ifdef PLUGIN
void *exchange(void *block)
{
    free(block);
    block = malloc(300);
    NO_TAIL_CALL();
    return block;
}
#else
KEEP static void *make(void)
{
    void *block = malloc(20);
    NO_TAIL_CALL();
    return block;
}

int main(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin && ((void *(*)(void *))dlsym(plugin, "exchange"))(make()));
    expect("i.heapleakbytes", "make", 0);
    expect("i.heapleakbytes", "exchange", 300);
    return ok();
}
#endif
