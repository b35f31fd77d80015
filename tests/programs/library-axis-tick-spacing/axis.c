struct axis {
    unsigned step : 8;
    unsigned ticks : 8;
};

static struct axis plan(unsigned span)
{
    struct axis a = {0, 10};
    a.step = span / a.ticks;
    return a;
}

unsigned axis_tick_of(unsigned span, unsigned value)
{
    if (span == 0 || span > 2000 || value > span)
        return 0;
    struct axis a = plan(span);
    return value / a.step; // expect: division-by-zero
}
