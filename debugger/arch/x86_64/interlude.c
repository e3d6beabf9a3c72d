#include "debugger/process/interlude.h"

/* 1: movb $INTERLUDE_MARK, -1(%rsp); jmp 1b */
const uint8_t interlude_code[] = {0xc6, 0x44, 0x24, 0xff, INTERLUDE_MARK, 0xeb, 0xf9};
