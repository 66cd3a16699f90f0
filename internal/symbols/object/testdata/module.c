__attribute__((section(".modinfo"))) const char info[] = "name=demo\0vermagic=6.1.0-demo SMP";
volatile int counter;

static inline __attribute__((always_inline)) void count(int n) {
	counter += n;
}

void demo_read(void) { count(1); }
__attribute__((section(".init.text"))) void demo_init(void) { count(2); }
__attribute__((section(".text.unlikely"), aligned(64))) void demo_fail(void) { count(3); }
__attribute__((section(".exit.text"), aligned(128))) void demo_exit(void) { count(4); }
