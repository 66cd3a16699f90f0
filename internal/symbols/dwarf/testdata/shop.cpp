#include "shop.h"

volatile int sink;

// With --gc-sections the linker drops this, and leaves its debug information near address 0.
int unused(int v) {
#define TEN(x) x x x x x x x x x x
	TEN(TEN(sink += v;))
	return v;
}

namespace {
__attribute__((always_inline)) inline void note(int v) {
	sink = v;
}
} // namespace

__attribute__((cold, noinline)) void complain() { sink = -1; }

extern "C" __attribute__((noinline)) int checkout(int items) {
	shop::Cart cart = {items, sink};
	cart.weigh();
	if (sink == 7) {
		complain();
		note(8);
	}
	auto round = [](int v) __attribute__((always_inline)) { note(v + 1); };
	round(shop::tax(cart));
	return sink;
}
