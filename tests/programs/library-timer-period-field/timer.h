struct timer;

struct timer *timer_new(unsigned mode);
int timer_expired(const struct timer *t, unsigned now);
void timer_free(struct timer *t);
