/* OLD: use common/os/launch.h, and attach_launch() */
#include "common/os/launch.h"

struct job;
struct error *launch_start(const struct launch *launch, const char *program,
                           const struct loop *loop, struct job *job, pid_t *result);
