#include <stdio.h>
#include <stdlib.h>
#include "events.h"

static void every_time(struct listener *self, int event)
{
    printf("event %d after %d\n", event, self->delivered);
}

static void first_time(struct listener *self, int event)
{
    every_time(self, event);
    subscriber = NULL;
    free(self);
}

int main(int argc, char **argv)
{
    subscriber = calloc(1, sizeof *subscriber);
    if (!subscriber)
        return 1;
    subscriber->notify = argc > 1 && argv[1][0] == 'o' ? first_time : every_time;
    publish(1);
    publish(2);
    free(subscriber);
    return 0;
}
