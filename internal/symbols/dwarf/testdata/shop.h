extern volatile int sink;

namespace shop {
inline __attribute__((always_inline)) void mix(int v) {
	sink = sink * 31 + v;
}

struct Cart {
	int items, price;
	__attribute__((always_inline)) void weigh() const {
		mix(items * price);
	}
};

int tax(const Cart &cart);
} // namespace shop
