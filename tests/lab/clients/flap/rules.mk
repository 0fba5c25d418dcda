# LeakSanitizer sees the library's allocations too, as it uses malloc.
all: $(O)/flap

$(O)/flap: flap/flap.c $(HEADERS) | $(O)
	$(CC) $(FLAGS) -fsanitize=leak -o $@ $< $(packages)
