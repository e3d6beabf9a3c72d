/* A plug-in that prefers its own libraries' symbols starts a thread and waits for a lock. It is
 * found through the RUNPATH of the library that opens it.
 * build: mkdir -p own && cc $FLAGS -shared -fPIC -DPLUGIN $SOURCE -o own/plugin.so
 * build: cc $FLAGS -shared -fPIC -DOPENER $SOURCE -Wl,--enable-new-dtags,-rpath,own -o opener.so
 * build: cc $FLAGS $SOURCE ./opener.so -o program
 */
#include "awkward.h"
#include <dlfcn.h>

#if defined PLUGIN
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int is_held;

KEEP static void *hold(void *unused)
{
    pthread_mutex_lock(&lock);
    is_held = 1;
    burn(0.3);
    pthread_mutex_unlock(&lock);
    return unused;
}

KEEP static void want(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    NO_TAIL_CALL();
}

void contend(void)
{
    pthread_t holder = start(hold);
    while (!is_held)
        usleep(100);
    want();
    pthread_join(holder, NULL);
}
#elif defined OPENER
void *open_plugin(void)
{
    void *plugin = dlopen("plugin.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin);
    return plugin;
}
#else
void *open_plugin(void);

int main(void)
{
    ((void (*)(void))dlsym(open_plugin(), "contend"))();
    expect("i.totalcpu", "hold", 0.3);
    expect("i.syncn", "want", 1);
    return ok();
}
#endif
