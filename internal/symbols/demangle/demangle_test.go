package demangle

import (
	"strings"
	"testing"
)

// The full names are as c++filt and llvm-cxxfilt print them, without Rust's hashes.
var names = []struct{ symbol, full, short string }{
	{"main", "main", "main"},
	{"_start", "_start", "_start"},
	{"_RESET", "_RESET", "_RESET"},
	{"copy.isra.0", "copy.isra.0", "copy.isra.0"},
	{"memcpy@plt", "memcpy@plt", "memcpy@plt"},
	{"_ZN4shop4Cart3addIiEEvT_", "void shop::Cart::add<int>(int)", "shop::Cart::add"},
	{"_ZN4shop5totalEi.isra.0", "shop::total(int) [clone .isra.0]", "shop::total"},
	{"_ZN4shop5totalEi@plt", "shop::total(int)@plt", "shop::total@plt"},
	{"_ZN4shopltERKNS_4CartES2_", "shop::operator<(shop::Cart const&, shop::Cart const&)", "shop::operator<"},
	{"_ZZ4shopiENKUliE_clEi", "shop(int)::{lambda(int)#1}::operator()(int) const", "shop()::{lambda(int)#1}::operator()"},
	{"_ZN4shop5totalEDqqq", "shop::total", "shop::total"},
	{"_ZN3std3sys28__rust_begin_short_backtrace17h0000000000000000E.llvm.77", "std::sys::__rust_begin_short_backtrace", "std::sys::__rust_begin_short_backtrace"},
	{
		"_ZN50_$LT$shop..Cart$LT$T$GT$$u20$as$u20$core..Drop$GT$4drop17h1a2b3c4d5e6f7a8bE",
		"<shop::Cart<T> as core::Drop>::drop", "<shop::Cart as core::Drop>::drop",
	},
	{"_RINvCs1a2b_4shop5totaljEB2_", "shop::total::<usize>", "shop::total"},
	{"_RNvMCs1a2b_4shopINtB2_4CartjE3add.llvm.1", "<shop::Cart<usize>>::add", "<shop::Cart>::add"},
	{"_RINvNtCs1a2b_4shop4cart6__totalGGGE", "shop::cart::_total…", "shop::cart::_total…"},
	{"shop::Cart<std::vector<int> >::operator<<", "shop::Cart<std::vector<int> >::operator<<", "shop::Cart::operator<<"},
	{"main.Sum[go.shape.[]int].func1", "main.Sum[go.shape.[]int].func1", "main.Sum[...].func1"},
	{"JS:*<anonymous> a<b", "JS:*<anonymous> a<b", "JS:*<anonymous> a<b"},
}

func TestNames(t *testing.T) {
	for _, want := range names {
		if full, short := Name(want.symbol), Short(want.symbol); full != want.full || short != want.short {
			t.Errorf("%s:\n got %q, %q\nwant %q, %q", want.symbol, full, short, want.full, want.short)
		}
	}
}

func TestHugeNamesAreReadableAndBounded(t *testing.T) {
	for _, symbol := range []string{
		"_ZN4shop5totalE" + strings.Repeat("N4shop4CartE", 500),
		"_ZN4shop5totalE" + strings.Repeat("MN4CartE", 7000) + "i",
		"_ZN4shop5totalE" + strings.Repeat("N4shop4CartE", 20000),
		"_ZN4shop5totalE" + strings.Repeat("P", 60000) + "i",
		"_ZN4shop5totalE" + strings.Repeat("4CartI", 5000) + "i" + strings.Repeat("E", 5000),
		"_RINvC4shop5total" + strings.Repeat("NtC4shop4Cart", 2000) + "E",
		"_RINvC4shop5total" + strings.Repeat("S", 60000) + "jE",
		"_ZN4shop5total" + strings.Repeat("4cart", 5000) + "17h1a2b3c4d5e6f7a8bE",
	} {
		if name := Name(symbol); !strings.HasPrefix(name, "shop::total") || !strings.HasSuffix(name, "…") || len(name) > maxName+len("…") {
			t.Errorf("%.30s: got %d bytes, %.40q", symbol, len(name), name)
		}
	}
}

func FuzzName(f *testing.F) {
	for _, seed := range names {
		f.Add(seed.symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		for _, name := range []string{Name(symbol), Short(symbol)} {
			if len(name) > maxName+len("…")+len(symbol) || name == "" && symbol != "" {
				t.Errorf("%q gives %d bytes", symbol, len(name))
			}
		}
	})
}
