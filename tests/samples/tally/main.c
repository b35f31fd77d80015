/* Adds up a till's journal: `open`, then lines of `+AMOUNT`, then `close`. A `cancel` ends it early. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ledger.h"

int main(void) {
    struct ledger ledger = {NULL, 0};
    char line[64];
    int status = 0;
    while (status == 0 && fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "open\n") == 0) {
            status = ledger_open(&ledger);
        } else if (line[0] == '+') {
            status = ledger_pay(&ledger, (unsigned)atoi(line + 1));
        } else if (strcmp(line, "close\n") == 0) {
            ledger_close(&ledger);
        } else if (strcmp(line, "cancel\n") == 0) {
            ledger_cancel(&ledger);
            break;
        }
    }
    ledger_close(&ledger);
    printf("%u\n", ledger.total);
    return status == 0 ? 0 : 1;
}
