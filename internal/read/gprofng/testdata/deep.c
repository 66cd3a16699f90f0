// Spins at the bottom of a stack that is deeper than the collector records.
#include <time.h>

volatile long sink;

__attribute__((noinline)) void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 4)
    for (int i = 0; i < 1000000; i++) sink += i;
}

__attribute__((noinline)) void descend(int depth) {
  if (depth > 1) descend(depth - 1); else spin();
  sink++;
}

int main(void) { descend(300); }
