/* Steers the collector through collectorAPI. */
#include "../awkward/awkward.h"
#include <collectorAPI.h>
#include <sys/mman.h>

static void *volatile kept;

KEEP static void before_pause(void)
{
    kept = malloc(1);
}
KEEP static void after_resume(void)
{
    kept = malloc(100);
}
KEEP static void after_the_end(void)
{
    kept = malloc(1000);
}

KEEP static void while_paused(void)
{
    free(kept);
    kept = malloc(10);
    burn(0.2);
}

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char call_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

KEEP static void from_generated_code(void)
{
    kept = malloc(7);
}

static void generate(const char *name, void *page, int calls)
{
    memcpy(page, call_argument, sizeof call_argument);
    collector_func_load(name, NULL, "script.js", page, sizeof call_argument, 1, &(Lineno){0, 12});
    for (int i = 0; i < calls; i++)
        ((void (*)(void (*)(void)))page)(from_generated_code);
    collector_func_unload(page);
}

int main(void)
{
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = 1234;
    collector_span_begin("phase", "first");
    before_pause();
    collector_counter("queue", "length", -3);
    collector_span_end("phase");
    collector_sample("warmed up");
    collector_pause();
    collector_pause();
    while_paused();
    collector_resume();
    after_resume();
    generate("first_script", page, 2);
    generate("second_script", page, 3);
    collector_terminate_expt();
    after_the_end();
    CHECK(errno == 1234);
    return ok();
}
