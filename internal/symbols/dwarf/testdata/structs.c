typedef struct { char *base; unsigned size; } region;

struct module;
struct module *first;

struct module {
	int state;
	const region mem;
	union {
		long count;
		struct { short low, high; };
	};
	region more[2];
} last;

int outer(int v) {
	__attribute__((noinline)) int nested(int w) { return w * v + last.state; }
	return nested(1) + nested(2);
}
