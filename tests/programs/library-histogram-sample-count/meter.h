struct meter;

struct meter *meter_open(int detailed);
int meter_record(struct meter *m, unsigned value);
unsigned meter_close(struct meter *m);
