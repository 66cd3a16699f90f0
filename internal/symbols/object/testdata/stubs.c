int first(void), second(void), taken(void);

static int plain(void) { return 1; }
static int (*pick(void))(void) { return plain; }
__attribute__((visibility("hidden"), ifunc("pick"))) int chosen(void);

// Taking a function's address moves its stub to .plt.got with GNU ld on x86.
void *address(void) { return taken; }

int run(void) { return first() + second() + taken() + chosen(); }
