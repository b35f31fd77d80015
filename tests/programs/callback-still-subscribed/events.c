#include "events.h"

struct listener *subscriber;

void publish(int event)
{
    struct listener *l = subscriber;
    if (!l)
        return;
    l->notify(l, event);
    if (subscriber == l)
        l->delivered++;
}
