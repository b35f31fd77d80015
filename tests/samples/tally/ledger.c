#include "ledger.h"

#include <stdlib.h>

int ledger_open(struct ledger *ledger) {
    ledger_close(ledger);
    ledger->open = calloc(1, sizeof *ledger->open);
    return ledger->open ? 0 : -1;
}

int ledger_pay(struct ledger *ledger, unsigned amount) {
    if (!ledger->open)
        return -1;
    ledger->open->balance += amount;
    ledger->open->payments++;
    return 0;
}

void ledger_close(struct ledger *ledger) {
    if (!ledger->open)
        return;
    ledger->total += ledger->open->balance;
    free(ledger->open);
    ledger->open = NULL;
}

void ledger_cancel(struct ledger *ledger) {
    free(ledger->open);
}
