// Package demangle turns the symbols of C++ and Rust into readable names.
package demangle

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	maxPower = 12
	maxName  = 1 << maxPower

	// The library recurses as deeply as a name nests, and a browser's stack is small.
	maxSymbol  = 64 << 10
	maxNesting = 1024
)

// Name returns the full readable name of a symbol, or the symbol itself if it is not mangled.
// A demangled name is cut after 4096 bytes.
func Name(symbol string) string { return readable(symbol, false) }

// Short is Name without parameters, template arguments and the suffixes of clones.
// It also drops template and type arguments from names that are readable already.
func Short(symbol string) string { return readable(symbol, true) }

func readable(symbol string, short bool) string {
	if !strings.HasPrefix(symbol, "_") && !short {
		return symbol
	}
	mangled, suffix := symbol, "" // "@plt", or a symbol's version
	if at := strings.IndexByte(symbol, '@'); at > 0 {
		mangled, suffix = symbol[:at], symbol[at:]
	}
	name, isRust := legacyRust(mangled)
	if !isRust {
		name, isRust = byLibrary(mangled, short), strings.HasPrefix(mangled, "_R")
	}
	switch {
	case name == "" && short:
		return withoutTypeArguments(withoutArguments(symbol, false))
	case name == "":
		return symbol
	case short && isRust:
		name = withoutArguments(name, true)
	}
	if len(name) >= maxName {
		name = strings.ToValidUTF8(name[:maxName], "") + "…"
	}
	return name + suffix
}

// byLibrary returns "" for a symbol that is not mangled.
func byLibrary(symbol string, short bool) string {
	isRust := isRustV0(symbol)
	if !isRust && !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "___Z") && !strings.HasPrefix(symbol, "_GLOBAL_") {
		return ""
	}
	if len(symbol) > maxSymbol || len(symbol) > maxNesting && nesting(symbol, isRust) > maxNesting {
		return outline(symbol)
	}
	var name string
	if short {
		name = try(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.NoABITags)
	} else if name = try(symbol); name == "" && !isRust {
		name = try(symbol, demangle.NoParams) // a newer compiler's types in the parameters need not cost the name
	}
	if name == "" && isRust {
		return outline(symbol)
	}
	return name
}

func try(symbol string, options ...demangle.Option) (name string) {
	defer func() { _ = recover() }() // the library panics on some malformed symbols
	name, _ = demangle.ToString(symbol, append(options, demangle.MaxLength(maxPower))...)
	return name
}

// nesting estimates from above how deeply a symbol nests. A list opens with one of a few letters and closes with E.
// Until it closes, each of its parts may hold the next.
func nesting(symbol string, isRust bool) (deepest int) {
	openers, references := "IJFXLZN", "ST"
	if isRust {
		openers, references = "ITFD", "Bs"
	}
	var outer []int
	depth := 0
	for rest := symbol; rest != ""; deepest = max(deepest, depth) {
		depth++
		if _, after, ok := identifier(rest); ok {
			rest = after
			continue
		}
		switch c, end := rest[0], strings.IndexByte(rest[:min(len(rest), 14)], '_'); {
		case strings.IndexByte(references, c) >= 0 && end > 0 && (isRust || rest[:end] == strings.ToUpper(rest[:end])):
			rest = rest[end:]
		case strings.IndexByte(openers, c) >= 0:
			outer = append(outer, depth)
		case c == 'E' && len(outer) > 0:
			depth, outer = outer[len(outer)-1], outer[:len(outer)-1]
		}
		rest = rest[1:]
	}
	return deepest
}

// identifier reads a name that follows its length.
func identifier(s string) (name, rest string, ok bool) {
	length, digits := 0, 0
	for ; digits < len(s) && digits < 7 && s[digits] >= '0' && s[digits] <= '9'; digits++ {
		length = 10*length + int(s[digits]-'0')
	}
	if length == 0 || s[0] == '0' || length > len(s)-digits {
		return "", s, false
	}
	return s[digits : digits+length], s[digits+length:], true
}

// outline joins the names that a symbol starts with. It is for symbols too large or too new for the library.
func outline(symbol string) string {
	isRust := isRustV0(symbol)
	var names []string
	for rest := symbol[2:]; rest != "" && len(names) < 16; {
		name, after, ok := identifier(rest)
		switch {
		case ok && isRust && name[0] == '_' && after != "": // this underscore only ends the length
			names, rest = append(names, name[1:]+after[:1]), after[1:]
		case ok:
			names, rest = append(names, name), after
		case len(names) > 0 && (!isRust || strings.IndexByte("sBN0", rest[0]) < 0):
			rest = ""
		case isRust && (rest[0] == 's' || rest[0] == 'B'): // a disambiguator or a back reference
			_, rest, _ = strings.Cut(rest, "_")
		case isRust && rest[0] == 'N' && len(rest) > 1:
			rest = rest[2:]
		default:
			rest = rest[1:]
		}
	}
	if names == nil {
		return ""
	}
	return strings.Join(names, "::") + "…"
}

// withoutArguments drops each <...> that follows a name. Rust's "<T as Trait>::f" keeps its outer pair.
func withoutArguments(name string, isRust bool) string {
	if !strings.Contains(name, "<") {
		return name
	}
	var kept []byte
	depth := 0
	for i := range len(name) {
		switch c := name[i]; {
		case depth > 0 && c == '<':
			depth++
		case depth > 0 && c == '>' && name[i-1] != '-':
			depth--
		case depth > 0:
		case c == '<' && isRust && strings.HasSuffix(name[:i], "::") && !strings.HasPrefix(name[i:], "<impl "):
			kept, depth = kept[:max(len(kept)-2, 0)], 1
		case c == '<' && i > 0 && isWordByte(name[i-1]) && !strings.HasSuffix(name[:i], "operator"):
			depth = 1
		default:
			kept = append(kept, c)
		}
	}
	if depth > 0 && !isRust { // so these were no brackets
		return name
	}
	return string(kept)
}

// withoutTypeArguments writes a generic Go function as Go's own tracebacks do.
func withoutTypeArguments(name string) string {
	open, closing := strings.Index(name, "[go.shape."), strings.LastIndexByte(name, ']')
	if open < 0 || closing < open {
		return name
	}
	return name[:open] + "[...]" + name[closing+1:]
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
