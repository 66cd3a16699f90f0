package finding

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for want, f := range map[string]Finding{
		"": {},
		"Drop a.so, and its debug file if it is stripped.":                  {Kind: DropFile, Module: "a.so"},
		"Drop a.so with build-id ab, and its debug file if it is stripped.": {Kind: DropFile, Module: "a.so", BuildID: "ab"},
		"Drop {file}[[x]], and its debug file if it is stripped.":           {Kind: DropFile, Module: "{file}[[x]]", File: "not this"},
		"Drop a and b, and 2 more such files.":                              {Kind: DropCompanions, Parts: List{Sentence("a"), Sentence("b")}, Count: 2},
		"Drop a.":                                                           {Kind: DropCompanions, Parts: List{Sentence("a")}},
	} {
		if got := f.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMapChangesFieldsAndNotWords(t *testing.T) {
	original := List{{Kind: DropCompanions, Parts: List{{Kind: Companion, Got: "dwz file", File: "a"}}}}
	if got := original.Map(strings.ToUpper); !strings.HasPrefix(got.String(), "Drop the DWZ FILE") || !slices.Equal(got.Files(), []string{"A"}) {
		t.Errorf("got %q", got)
	}
	if !slices.Equal(original.Files(), []string{"a"}) {
		t.Errorf("the original became %q", original)
	}
}

func TestEveryWordingNamesRealFields(t *testing.T) {
	full := Finding{File: "x", Other: "x", Module: "x", BuildID: "x", Text: "x", Got: "x", Want: "x", Count: 1, Total: 1, At: 1, Parts: List{Sentence("x")}}
	names, _ := filepath.Glob("*.go")
	checked := 0
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				wording, _ := strconv.Unquote(literal.Value)
				full.Kind, checked = Kind(wording), checked+1
				if strings.Contains(full.String(), "{") {
					t.Errorf("%s: %s", name, full)
				}
			}
			_, isFunction := node.(*ast.FuncDecl)
			return !isFunction
		})
	}
	if checked < 100 {
		t.Errorf("only %d wordings were found", checked)
	}
}
