/* Race detection, which is the work of the compiler's ThreadSanitizer. */
#pragma once

#include <stdbool.h>

struct symbols;

#define RACES_REMEDY "compile and link it with -fsanitize=thread -g, by GCC or Clang"

bool races_can_be_detected(struct symbols *executable);
