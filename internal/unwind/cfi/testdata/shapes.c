// Functions whose frames differ in the ways that call frame information can.
void use(void *);
long next(long);

long leaf(long n) { return n * 3; }

// Saves registers, and has two epilogues, which the compiler describes by remembering a state.
long saves(long a, long b, long c) {
  for (long n = next(a); n != b; n = next(n + c))
    if (n < 0) return a + c;
  return next(a) + next(b) + c;
}

void large(void) {
  char buffer[70000];
  use(buffer);
}

// Its frame is found through the frame pointer.
void variable(long n) {
  char buffer[n];
  use(buffer);
}

// On x86, GCC describes its frame with expressions.
void realigned(long n, long b, long c, long d, long e, long f, long on_stack) {
  _Alignas(64) char fixed[64];
  char buffer[n + on_stack];
  use(fixed);
  use(buffer);
}

// Its CIE names a personality routine.
static void done(long *n) { use(n); }
void cleans(long n) {
  __attribute__((cleanup(done))) long held = n;
  next(held);
}
