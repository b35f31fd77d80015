CFLAGS = -Wall -Wextra -Werror

tally: main.o ledger.o
	$(CC) -o $@ main.o ledger.o

main.o ledger.o: ledger.h

clean:
	rm -f tally *.o
