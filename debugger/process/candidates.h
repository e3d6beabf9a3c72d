/* OLD: use common/os/candidates.h */
#include "common/os/candidates.h"
