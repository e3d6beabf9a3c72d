/* What LeakSanitizer is to overlook in a build with sanitizers. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* libedit copies the name of a function that is added to it, and el_end does not free the copy.
 * Nothing here calls wcsdup. */
const char *__lsan_default_suppressions(void)
{
    return "leak:wcsdup";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif
