package demangle

import (
	"strconv"
	"strings"
)

func isRustV0(symbol string) bool {
	return len(symbol) > 3 && strings.HasPrefix(symbol, "_R") && strings.IndexByte("CIMNXY", symbol[2]) >= 0 &&
		strings.ContainsAny(symbol, "123456789")
}

// legacyRust decodes Rust's first scheme: a C++ nested name that ends with a hash. The library knows it too, but
// drops the first underscore of a name like __rust_begin_short_backtrace, and rejects hashes of few distinct digits.
func legacyRust(symbol string) (string, bool) {
	rest, ok := strings.CutPrefix(symbol, "_ZN")
	if !ok || !strings.Contains(rest, "17h") {
		return "", false
	}
	var name strings.Builder
	for {
		var part string
		if part, rest, ok = identifier(rest); !ok {
			return "", false
		}
		if rest == "E" || strings.HasPrefix(rest, "E.") { // LLVM appends suffixes such as ".llvm.123"
			return name.String(), name.Len() > 0 && len(part) == 17 && strings.TrimRight(part, "0123456789abcdef") == "h"
		}
		if name.Len() > 0 {
			name.WriteString("::")
		}
		unescape(&name, part)
	}
}

var escapes = map[string]rune{"SP": '@', "BP": '*', "RF": '&', "LT": '<', "GT": '>', "LP": '(', "RP": ')', "C": ','}

func unescape(name *strings.Builder, part string) {
	if strings.HasPrefix(part, "_$") {
		part = part[1:]
	}
	for part != "" {
		if rest, ok := strings.CutPrefix(part, ".."); ok {
			name.WriteString("::")
			part = rest
		} else if r, size := escapeAt(part); size > 0 {
			name.WriteRune(r)
			part = part[size:]
		} else {
			name.WriteByte(part[0])
			part = part[1:]
		}
	}
}

// escapeAt decodes a leading "$LT$" or "$u7b$". The size is 0 if there is none.
func escapeAt(s string) (r rune, size int) {
	if s[0] != '$' {
		return 0, 0
	}
	code, _, closed := strings.Cut(s[1:min(len(s), 10)], "$")
	r = escapes[code]
	if digits, ok := strings.CutPrefix(code, "u"); ok {
		number, _ := strconv.ParseUint(digits, 16, 21)
		r = rune(number)
	}
	if !closed || r < ' ' {
		return 0, 0
	}
	return r, len(code) + 2
}
