#include <assert.h>

enum { MAX_BYTES = 3 };

static unsigned width_of(unsigned long value)
{
    unsigned bytes = 1;
    while (value >>= 7)
        bytes++;
    assert(bytes <= MAX_BYTES); // expect: assertion-failure
    return bytes;
}

long frame_size(unsigned long payload)
{
    if (payload > 1ul << (7 * MAX_BYTES))
        return -1;
    return (long)(1 + width_of(payload) + payload);
}
