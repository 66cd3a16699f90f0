// Package demangle turns the symbols of C++ and Rust into readable names.
package demangle

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Name returns the full readable name of a symbol, or the symbol itself if it is not mangled.
func Name(symbol string) string { return demangle.Filter(symbol, demangle.MaxLength(12)) }

// Short is Name without parameters, template arguments and hashes.
func Short(symbol string) string {
	return strings.TrimSpace(demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(12)))
}
