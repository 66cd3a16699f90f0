// checkout prices an order, and crashes on a coupon that has expired.
// It uses no library, so that its core dump is named in full by this one file.

namespace shop {

enum class Currency { euro, pound, dollar };

struct Coupon {
  const char *code;
  int expires; // a day of the year
  int percent;
};

struct Item {
  const char *name;
  int cents;
  int quantity;
};

struct Order {
  long id;
  Currency currency;
  const char *coupon_code;
  int item_count;
  Item items[3];
};

Coupon coupons[] = {{"WELCOME", 365, 10}, {"SPRING", 120, 25}};
int today;

bool same_text(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}

// Returns null if the coupon is unknown or has expired.
const Coupon *find_coupon(const char *code) {
  for (const Coupon &coupon : coupons)
    if (same_text(coupon.code, code) && coupon.expires >= today)
      return &coupon;
  return nullptr;
}

[[gnu::always_inline]] inline int discount(int cents, const Coupon *coupon) {
  return cents * coupon->percent / 100;
}

int price_item(const Item &item, const Coupon *coupon) {
  int cents = item.cents * item.quantity;
  return cents - discount(cents, coupon);
}

int price_order(const Order &order) {
  const Coupon *coupon = find_coupon(order.coupon_code);
  int total = 0;
  for (int i = 0; i < order.item_count; i++)
    total += price_item(order.items[i], coupon);
  return total;
}

} // namespace shop

int main() {
  shop::today = 171;
  shop::Order order{48213, shop::Currency::euro, "SPRING", 2, {{"teapot", 2490, 1}, {"cup", 650, 4}}};
  return shop::price_order(order) > 0 ? 0 : 1;
}

extern "C" [[noreturn, gnu::force_align_arg_pointer]] void _start() {
  asm(".cfi_undefined rip"); // the root of the stack
  asm volatile("syscall" : : "a"(231), "D"(main())); // exit_group
  __builtin_unreachable();
}
