#include "shop.h"

// With --icf these two become one.
__attribute__((noinline)) int net(int v) {
	return v * 77 + sink;
}

__attribute__((noinline)) int gross(int v) {
	return v * 77 + sink;
}

__attribute__((noinline)) int shop::tax(const Cart &cart) {
	cart.weigh();
	return net(cart.items) + gross(cart.price);
}
