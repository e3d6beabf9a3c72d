/* OLD: use common/os/signal_names.h */
#include "common/os/signal_names.h"
