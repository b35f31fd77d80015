#include "events.h"

struct listener *subscriber;

void publish(int event)
{
    struct listener *l = subscriber;
    if (!l)
        return;
    l->notify(l, event);
    l->delivered++; // expect: use-after-free
}
