/* OLD: use debugger/control/return_watch.h */
#include "debugger/control/return_watch.h"
