#include "collector/probes/provider.h"

void probe_find_returns(const uint8_t *bytes, size_t size, uint64_t address, uint64_t callee,
                        probe_address_array *returns)
{
    enum { CALL = 0xe8, CALL_SIZE = 5 };
    for (size_t at = 0; at + CALL_SIZE <= size; at++) {
        int32_t distance;
        if (bytes[at] != CALL)
            continue;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        if (address + at + CALL_SIZE + (uint64_t)(int64_t)distance == callee)
            ARRAY_PUSH(returns, address + at + CALL_SIZE);
    }
}
