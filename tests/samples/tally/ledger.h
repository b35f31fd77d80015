#ifndef LEDGER_H
#define LEDGER_H

struct account {
    unsigned balance;
    unsigned payments;
};

struct ledger {
    struct account *open;
    unsigned total;
};

/* Each returns 0, or -1 if it cannot be done. */
int ledger_open(struct ledger *ledger);
int ledger_pay(struct ledger *ledger, unsigned amount);

void ledger_close(struct ledger *ledger);
void ledger_cancel(struct ledger *ledger);

#endif
