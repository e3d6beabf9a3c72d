/* Counts with breakpoints the calls that `collector count` asks for and that no probe counts. */
#pragma once

#include "collector/live/live.h"

/* Covers the objects that are loaded now. */
void count_traps_update(struct live *live);
void count_traps_forget_module(struct live *live, const struct module *module);
void count_traps_stop(struct live *live);
